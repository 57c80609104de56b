INSERT INTO dbo.loans VALUES (1, 'Middlemarch', '2026-03-02', NULL), (9, 'Emma', '2026-02-11', NULL);
