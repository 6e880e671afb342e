package keyreader_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bloomgate/bloomgate/internal/keyreader"
)

// workbook has a sheet for each list of rows, in a style that shows numbers rounded.
func workbook(sheets ...[][]any) string {
	file := excelize.NewFile()
	defer file.Close()
	scientific := must(file.NewStyle(&excelize.Style{NumFmt: 11}))
	for i, rows := range sheets {
		name := fmt.Sprint("Sheet", i+1)
		must(file.NewSheet(name))
		must(0, file.SetColStyle(name, "A:C", scientific))
		for j, row := range rows {
			must(0, file.SetSheetRow(name, fmt.Sprint("A", j+1), &row))
		}
	}
	return must(file.WriteToBuffer()).String()
}

// edited replaces text in the first sheet's XML.
func edited(book, old, replacement string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, f := range must(zip.NewReader(strings.NewReader(book), int64(len(book)))).File {
		content := string(must(io.ReadAll(must(f.Open()))))
		if strings.HasSuffix(f.Name, "/sheet1.xml") {
			if !strings.Contains(content, old) {
				panic("the sheet has no " + old)
			}
			content = strings.Replace(content, old, replacement, 1)
		}
		must(io.WriteString(must(w.Create(f.Name)), content))
	}
	must(0, w.Close())
	return b.String()
}

func TestWorkbook(t *testing.T) {
	book := workbook(
		[][]any{{"Blocked numbers"}, {}, {"Name", "Phone", "Note"}, {"Lee,\nAnn", 13800138000}, {"Bob", "#N/A"}, {}, {"Di", "013900139000", "x"}},
		[][]any{{"Notes"}, {"none"}},
		nil,
		[][]any{{"phone"}, {int64(110101199003071234)}},
	)
	for _, in := range []keyreader.Input{saved(t, "book", book), piped(book)} {
		r := read(options{Column: "phone"}, in)
		r.wantKeys(t, "13800138000", "013900139000", "110101199003071234")
		const printed = "Name,Phone,Note\n\"Lee,\nAnn\",13800138000,\nDi,013900139000,x\nphone\n110101199003071234\n"
		if r.printed != printed || !slices.Equal(r.lines, []int64{4, 7, 2}) || r.totals.Empty != 2 {
			t.Errorf("printed %q from rows %v, with %+v", r.printed, r.lines, r.totals)
		}
	}
	var passed []string
	read(options{Column: "phone", PassedSheet: func(name string) { passed = append(passed, name) }}, piped(book))
	if !slices.Equal(passed, []string{"in[Sheet2]"}) {
		t.Errorf("the sheets that were passed over are %q", passed)
	}
	read(options{}, piped(book)).wantError(t, `"Name", "Phone", "Note"; choose one with --column`)
	read(options{Column: "mail"}, piped(book)).wantError(t, `no column "mail"; its columns are "Name", "Phone", "Note"`)
	read(options{Column: "name", Scheme: "id"}, piped(book)).wantError(t, "in[Sheet1]:4: invalid key")
}

func TestWorkbookNumbers(t *testing.T) {
	book, o := workbook([][]any{{"n"}, {777}}), options{Column: "n"}
	read(o, piped(edited(book, "777", "1.3800138E10"))).wantKeys(t, "13800138000")
	for _, stored := range []string{"1.10101199003071E+17", "1.10101199003071E17"} {
		read(o, piped(edited(book, "777", stored))).wantError(t, "in[Sheet1]:2:", "digits are lost")
	}
}

func TestBadWorkbooks(t *testing.T) {
	book, o := workbook([][]any{{"n"}, {777}, {888}}), options{Column: "n", SkipInvalid: true}
	read(o, piped(book[:len(book)/2])).wantError(t, "cut short or damaged")
	read(o, piped(edited(book, "777</v>", "777</x>"))).wantError(t, "cut short or damaged")

	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(w.Create("keys.txt"))
	must(0, w.Close())
	read(o, piped(archive.String())).wantError(t, "zip archive")

	o.MaxBytes = 1 << 20
	if r := read(o, piped(edited(book, "777", strings.Repeat("7", 2<<20)))); !errors.Is(r.err, keyreader.ErrTooLarge) {
		t.Errorf("a workbook that unpacks past the limit gave %v", r.err)
	}
}
