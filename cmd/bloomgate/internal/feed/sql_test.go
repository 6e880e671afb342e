package feed

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestAQuerysRangesComeInPieces(t *testing.T) {
	var want []string
	for i := range 70 { // each is over 6,000 blocks
		want = append(want, fmt.Sprintf("%x::1-%[1]x:ffff:ffff:ffff:ffff:ffff:ffff:fffe", 0x2000+i))
	}
	database := testenv.Postgres(t).NewDatabase(t)
	db, err := sql.Open(database.Driver, database.DSN)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	rows := slices.Concat(want[:50], []string{"", "bad"}, want[50:])
	_, err = db.Exec("CREATE TABLE nets AS SELECT unnest(ARRAY['" + strings.Join(rows, "','") + "']) AS net")
	rule, unknown := scheme.Find("ip")
	if err := errors.Join(err, unknown); err != nil {
		t.Fatal(err)
	}

	in := Input{Databases: Databases{[]string{database.URL}, "SELECT net FROM nets"}, Options: keyreader.Options{SkipInvalid: true}}
	var got []string
	err = in.Feed(t.Context(), spell.Speller{Rule: rule}, func(b *Batch) error {
		if got = append(got, b.Keys...); b.Len() != len(b.Keys) || len(b.Digests) > 150_000 {
			t.Errorf("a batch of %d keys has %d digests for %d", len(b.Keys), len(b.Digests), b.Len())
		}
		return nil
	})
	if err != nil || !slices.Equal(got, want) || in.Totals.Keys != 70 || in.Totals.Empty != 1 || in.Totals.Invalid != 1 {
		t.Errorf("got %d of %d ranges, %+v, %v", len(got), len(want), in.Totals, err)
	}
}
