CREATE VIEW dbo.titles AS
SELECT title, COUNT(*) AS loans, COUNT(*) - COUNT(returned_on) AS still_out
FROM dbo.loans
GROUP BY title;
