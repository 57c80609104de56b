CREATE TABLE dbo.loans (
    loan_id int NOT NULL,
    title varchar(200) NOT NULL,
    lent_on date NOT NULL,
    returned_on date NULL
);
