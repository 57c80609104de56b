// go-mssqldb against a server that has the warehouse WH and the SQL database DB.
// e2e/tests/test_tds_clients.py runs it.
package tds

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	mssql "github.com/microsoft/go-mssqldb"
)

var background = context.Background()

func target(database string, options ...string) string {
	host, port, _ := strings.Cut(os.Getenv("SQL_SERVER"), ",")
	return fmt.Sprintf("server=%s;port=%s;database=%s;encrypt=true;", host, port, database) + strings.Join(options, ";")
}

func openAs(t *testing.T, user, target string) *sql.DB {
	token := func() (string, error) { return os.Getenv("TOKEN_" + user), nil }
	db := sql.OpenDB(must(mssql.NewAccessTokenConnector(target, token)))
	t.Cleanup(func() { db.Close() })
	return db
}

func open(t *testing.T, database string) *sql.DB {
	return openAs(t, "ADMINISTRATOR", target(database))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type querier interface {
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

// expect checks the one value of a query.
func expect(t *testing.T, db querier, want any, query string, arguments ...any) {
	t.Helper()
	var got any
	if err := db.QueryRowContext(background, query, arguments...).Scan(&got); err != nil {
		t.Errorf("%s: %v", query, err)
	}
	same(t, query, got, want)
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.200s (%T), want %.200s (%T)", what, fmt.Sprint(got), got, fmt.Sprint(want), want)
	}
}

// failure is the error of this number, which must be among those that err holds.
func failure(t *testing.T, err error, number int32) mssql.Error {
	t.Helper()
	var last mssql.Error
	if errors.As(err, &last) {
		for _, each := range append(last.All, last) {
			if each.Number == number {
				return each
			}
		}
	}
	t.Errorf("got %v, want error %d", err, number)
	return last
}

func second[T any](_ T, err error) error {
	return err
}
