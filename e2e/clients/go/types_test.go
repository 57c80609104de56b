package tds

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/civil"
	mssql "github.com/microsoft/go-mssqldb"
)

func TestEachKindOfParameterComesBack(t *testing.T) {
	db, moment := open(t, "WH"), time.Date(1999, 12, 31, 23, 59, 58, 123456700, time.UTC)
	long := strings.Repeat("é😀", 50_000)
	for _, each := range []struct{ sent, want any }{
		{nil, nil},
		{true, true},
		{byte(255), int64(255)},
		{int16(-2), int64(-2)},
		{int32(math.MinInt32), int64(math.MinInt32)},
		{int64(math.MaxInt64), int64(math.MaxInt64)},
		{float32(0.5), 0.5},
		{-1e300, -1e300},
		{"", ""},
		{"日本😀", "日本😀"},
		{long, long},
		{mssql.VarChar("café"), "café"},
		{mssql.VarCharMax(long), long},
		{mssql.NVarCharMax("Ω"), "Ω"},
		{mssql.NChar("Ω"), "Ω"},
		{[]byte{0, 255}, []byte{0, 255}},
		{bytes.Repeat([]byte{1, 2}, 50_000), bytes.Repeat([]byte{1, 2}, 50_000)},
		{civil.DateOf(moment), time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC)},
		{civil.TimeOf(moment), time.Date(1, 1, 1, 23, 59, 58, 123456700, time.UTC)},
		{civil.DateTimeOf(moment), moment},
		{mssql.DateTime1(moment), time.Date(1999, 12, 31, 23, 59, 58, 123000000, time.UTC)},
	} {
		expect(t, db, each.want, "select @p1", each.sent)
	}

	var zoned time.Time
	check(db.QueryRow("select @p1", moment.In(time.FixedZone("", -9*3600-1800))).Scan(&zoned))
	same(t, "an offset", zoned.Format(time.RFC3339Nano), "1999-12-31T14:29:58.1234567-09:30")

	var guid mssql.UniqueIdentifier
	check(db.QueryRow("select cast('00112233-4455-6677-8899-aabbccddeeff' as uniqueidentifier)").Scan(&guid))
	expect(t, db, "00112233-4455-6677-8899-AABBCCDDEEFF", "select convert(char(36), cast(@p1 as uniqueidentifier))", guid)
	same(t, "a GUID", guid.String(), "00112233-4455-6677-8899-AABBCCDDEEFF")
	expect(t, db, []byte("-12.3400"), "select cast(-12.34 as money)")
	expect(t, db, []byte("0.000000000000000000001"), "select 0.000000000000000000001")
}

func TestColumnsHaveTheirDeclaredTypes(t *testing.T) {
	db := open(t, "DB")
	declared := strings.Fields(`BIT TINYINT SMALLINT INT BIGINT REAL FLOAT DECIMAL(9,2) MONEY SMALLMONEY DATE TIME
		DATETIME SMALLDATETIME DATETIME2 DATETIMEOFFSET CHAR(3) VARCHAR(4) NCHAR(5) NVARCHAR(6) BINARY(7) VARBINARY(8)
		UNIQUEIDENTIFIER`)
	columns := []string{}
	for index, each := range declared {
		columns = append(columns, fmt.Sprintf("c%d %s", index, each))
	}
	must(db.Exec("create table declared (" + strings.Join(columns, ", ") + " not null)"))
	rows := must(db.Query("select * from declared"))
	defer rows.Close()
	for index, column := range must(rows.ColumnTypes()) {
		got := column.DatabaseTypeName()
		if length, isSized := column.Length(); isSized {
			got += fmt.Sprintf("(%d)", length)
		} else if precision, scale, _ := column.DecimalSize(); got == "DECIMAL" {
			got += fmt.Sprintf("(%d,%d)", precision, scale)
		}
		same(t, column.Name(), got, declared[index])
		isNullable, _ := column.Nullable()
		same(t, column.Name(), isNullable, got != "UNIQUEIDENTIFIER")
	}
}

func TestTextSurvivesEitherCollation(t *testing.T) {
	expect(t, open(t, "WH"), "é日😀", "select cast(@p1 as varchar(20))", "é日😀")
	expect(t, open(t, "DB"), "é€?", "select cast(@p1 as varchar(20))", "é€日")
}

func TestRowsAreLoadedInBulk(t *testing.T) {
	for _, database := range []string{"WH", "DB"} {
		db := open(t, database)
		must(db.Exec("create table loaded (n int not null, t varchar(20), m decimal(9, 2), d datetime2(6))"))
		transaction := must(db.Begin())
		load := must(transaction.Prepare(mssql.CopyIn("loaded", mssql.BulkOptions{}, "n", "t", "m", "d")))
		for n := range 3000 {
			must(load.Exec(n, fmt.Sprint("row ", n), "1.25", nil))
		}
		same(t, "the count", must(must(load.Exec()).RowsAffected()), int64(3000))
		check(transaction.Commit())
		expect(t, db, "3750.00 row 999 0", "select concat(sum(m), ' ', max(t), ' ', count(d)) from loaded")
	}
}

func TestATableIsAParameter(t *testing.T) {
	db := open(t, "DB")
	must(db.Exec("create type dbo.pairs as table (n bigint, t nvarchar(9))"))
	must(db.Exec("create procedure total @pairs dbo.pairs readonly as select concat(sum(n), max(t)) from @pairs"))
	type pair struct {
		N int64
		T *string
	}
	text := "Ω"
	pairs := mssql.TVP{TypeName: "dbo.pairs", Value: []pair{{1, &text}, {2, nil}}}
	expect(t, db, "3Ω", "total", pairs)
	expect(t, db, int64(2), "select count(*) from @p1", pairs)
	expect(t, db, int64(0), "select count(*) from @p1", mssql.TVP{TypeName: "pairs", Value: []pair{}})
}
