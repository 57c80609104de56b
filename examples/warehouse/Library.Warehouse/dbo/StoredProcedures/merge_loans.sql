CREATE PROCEDURE dbo.merge_loans AS
MERGE dbo.loans AS kept
USING staging.loans AS fresh ON kept.loan_id = fresh.loan_id
WHEN MATCHED THEN UPDATE SET returned_on = fresh.returned_on
WHEN NOT MATCHED THEN INSERT VALUES (fresh.loan_id, fresh.title, fresh.lent_on, fresh.returned_on);
