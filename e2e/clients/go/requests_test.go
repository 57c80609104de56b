package tds

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
)

func TestAProcedureHasResultsOutputsAndAReturnCode(t *testing.T) {
	db := open(t, "WH")
	must(db.Exec(`create procedure greet @name varchar(9), @times int = 2, @text nvarchar(99) output, @n int output as
		select 1 select 2, 3 set @text = replicate(@name, @times) set @n += 1 return 7`))
	var code mssql.ReturnStatus
	text, n := "", 41
	rows := must(db.Query("greet",
		sql.Named("name", "é"), sql.Named("text", sql.Out{Dest: &text}), sql.Named("n", sql.Out{Dest: &n}), &code))
	widths := []int{}
	for more := true; more; more = rows.NextResultSet() {
		for rows.Next() {
			widths = append(widths, len(must(rows.Columns())))
		}
	}
	check(rows.Err())
	same(t, "all of it", []any{widths, text, n, int(code)}, []any{[]int{1, 2}, "éé", 42, 7})

	must(db.Exec("set @n = @p2 * 2", sql.Named("n", sql.Out{Dest: &n}), 4))
	same(t, "an output of a batch", n, 8)
}

func TestCountsAndErrors(t *testing.T) {
	db := open(t, "DB")
	must(db.Exec("create table keyed (n int primary key)"))
	same(t, "inserted", must(must(db.Exec("insert keyed values (@p1), (2)", 1)).RowsAffected()), int64(2))
	failure(t, second(db.Exec("insert keyed values (1)")), 2627)
	failure(t, second(db.Exec("select @p1", mssql.DateTimeOffset(time.Date(2024, 1, 1, 0, 0, 0, 0, time.FixedZone("", 15*3600))))), 8023)
	same(t, "a line", failure(t, second(db.Exec("\n\nselect * from missing")), 208).LineNo, int32(3))
	must(db.Exec("create procedure angry as\nraiserror('no', 16, 5)"))
	raised := failure(t, second(db.Exec("angry")), 50000)
	same(t, "raised", []any{raised.Message, raised.Class, raised.State, raised.ProcName, raised.LineNo},
		[]any{"no", uint8(16), uint8(5), "angry", int32(2)})
}

func TestTransactions(t *testing.T) {
	for _, database := range []string{"WH", "DB"} {
		db := open(t, database)
		must(db.Exec("create table ledger (n int)"))
		for n, level := range []sql.IsolationLevel{sql.LevelDefault, sql.LevelSnapshot, sql.LevelReadCommitted} {
			transaction := must(db.BeginTx(background, &sql.TxOptions{Isolation: level}))
			must(transaction.Exec("insert ledger values (@p1)", n))
			expect(t, db, int64(0), "select count(*) from ledger where n = @p1", n)
			if n == 0 {
				check(transaction.Rollback())
			} else {
				check(transaction.Commit())
			}
		}
		expect(t, db, int64(2), "select count(*) from ledger")
	}
}

func TestTheSecondWriterOfAWarehousesTableConflicts(t *testing.T) {
	db := open(t, "WH")
	must(db.Exec("create table contested (n int) insert contested values (1), (2)"))
	first, later := must(db.Begin()), must(db.Begin())
	must(first.Exec("delete contested where n = 1"))
	must(later.Exec("delete contested where n = 2"))
	check(first.Commit())
	failure(t, later.Commit(), 24556)
	expect(t, db, int64(2), "select n from contested")
}

func TestWritersOfDifferentRowsAllSucceed(t *testing.T) {
	db, writers := open(t, "DB"), sync.WaitGroup{}
	must(db.Exec("create table shared (k int primary key, n int)"))
	for key := range 8 {
		writers.Add(1)
		go func() {
			defer writers.Done()
			must(db.Exec("insert shared values (@p1, 0)", key))
			for range 10 {
				transaction := must(db.Begin())
				must(transaction.Exec("update shared set n += 1 where k = @p1", key))
				check(transaction.Commit())
			}
		}()
	}
	writers.Wait()
	expect(t, db, int64(80), "select sum(n) from shared")
}

func TestACancelKeepsTheSessionAndThePoolResetsIt(t *testing.T) {
	db := open(t, "WH")
	db.SetMaxOpenConns(1)
	connection := must(db.Conn(background))
	var session int64
	check(connection.QueryRowContext(background, "create table #kept (n int) select @@spid").Scan(&session))
	brief, stop := context.WithCancel(background)
	time.AfterFunc(300*time.Millisecond, stop)
	err := second(connection.ExecContext(brief, "waitfor delay '01:00'"))
	same(t, "cancelled", errors.Is(err, context.Canceled), true)
	expect(t, connection, int64(0), "select count(*) from #kept")
	check(connection.Close())
	expect(t, db, session, "select @@spid")
	expect(t, db, nil, "select object_id('tempdb..#kept')")
}

func TestLoginsAndRoles(t *testing.T) {
	for _, option := range []string{"encrypt=strict", "encrypt=false", "packet size=32767"} {
		expect(t, openAs(t, "VIEWER", target("WH", option)), "WH", "select db_name()")
	}
	must(open(t, "WH").Exec("create table guarded (n int)"))
	failure(t, second(openAs(t, "VIEWER", target("WH")).Exec("insert guarded values (1)")), 229)
	failure(t, openAs(t, "OUTSIDER", target("WH")).Ping(), 18456)
	if open(t, "missing").Ping() == nil {
		t.Error("a missing database was opened")
	}

	user := "user id=" + os.Getenv("AZURE_CLIENT_ID")
	check(must(sql.Open("sqlserver", target("WH", user, "password="+os.Getenv("AZURE_CLIENT_SECRET")))).Ping())
	failure(t, must(sql.Open("sqlserver", target("WH", user, "password=wrong"))).Ping(), 18456)
}
