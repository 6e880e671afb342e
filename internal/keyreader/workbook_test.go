package keyreader_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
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

// edited replaces text in the XML of the sheets and of the text that they share.
func edited(book, old, replacement string) string {
	var b bytes.Buffer
	w, found := zip.NewWriter(&b), false
	for _, f := range must(zip.NewReader(strings.NewReader(book), int64(len(book)))).File {
		content := string(must(io.ReadAll(must(f.Open()))))
		if (strings.Contains(f.Name, "/sheet") || strings.Contains(f.Name, "/shared")) && strings.Contains(content, old) {
			content, found = strings.ReplaceAll(content, old, replacement), true
		}
		must(io.WriteString(must(w.Create(f.Name)), content))
	}
	if !found {
		panic("the workbook has no " + old)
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
		var passed []string
		r := read(options{Columns: cols("phone"), SkipInvalid: true, PassedSheet: func(name string) { passed = append(passed, name) }}, in)
		r.wantKeys(t, "13800138000", "013900139000", "110101199003071234")
		const printed = "Name,Phone,Note\n\"Lee,\nAnn\",13800138000,\nDi,013900139000,x\n110101199003071234\n"
		if r.printed != printed || !slices.Equal(r.lines, []int64{4, 7, 2}) || r.totals.Empty != 2 {
			t.Errorf("printed %q from rows %v, with %+v", r.printed, r.lines, r.totals)
		}
		if len(passed) != 1 || !strings.HasSuffix(passed[0], "[Sheet2]") {
			t.Errorf("the sheets that were passed over are %q", passed)
		}
	}
	read(options{}, piped(book)).wantError(t, `"Name", "Phone", "Note"; choose one with --column`)
	read(options{Columns: cols("mail")}, piped(book)).wantError(t, `no column "mail"; its columns are "Name", "Phone", "Note"`)
	read(options{Columns: cols("n"), Scheme: "id"}, piped(workbook([][]any{{"n"}, {}, {1}, {"x"}}))).wantError(t, "in[Sheet1]:4: invalid key")
}

func TestColumnsAreCombinedInEverySheet(t *testing.T) {
	o := combined("", "a", "b")
	o.Delimiter = ":" // as for a text file beside it
	read(o, piped(workbook([][]any{{"a", "b"}, {1, "x,y"}, {2}}, [][]any{{"b", "a"}, {"z", 3}}))).wantKeys(t, `1,"x,y"`, "2,", "3,z")
}

func TestASheetThatLacksTheColumnIsRefused(t *testing.T) {
	r := read(options{Columns: cols("user")}, piped(workbook([][]any{{"user"}, {"ada"}}, [][]any{{"login"}, {"grace"}})))
	if r.wantError(t, `sheet "Sheet2": it has no column "user"; its columns are "login"`, "--skip-invalid"); len(r.keys) > 0 {
		t.Errorf("%q came before the error", r.keys)
	}
}

func TestWorkbookCells(t *testing.T) {
	for _, test := range []struct {
		name, format string // a code, or the number of a built-in one
		cell         string // its type, and the XML inside it
		key, fault   string
	}{
		{"Java's number", "0", `t="n"><v>1.3800138E10</v>`, "13800138000", ""},
		{"a fraction", "0.00", `><v>1.1000000000000001</v>`, "1.1", ""},
		{"text like a number", "11", `t="inlineStr"><is><t>1.2E5</t></is>`, "1.2E5", ""},
		{"a formula's text", "11", `t="str"><f>A9</f><v>1.2E5</v>`, "1.2E5", ""},
		{"long digits as text", "0", `t="inlineStr"><is><t>6222021234567890</t></is>`, "6222021234567890", ""},
		{"text in two fonts", "0", `t="inlineStr"><is><r><t>a_x005F_x0041_</t></r><r><t>_x0042_</t></r><rPh><t>x</t></rPh></is>`, "a_x0041_B", ""},
		{"truth", "0", `t="b"><v>1</v>`, "TRUE", ""},
		{"grouped digits", "#,##0", `><v>1234</v>`, "1234", ""},
		{"padded with zeros", "00000", `><v>501</v>`, "00501", ""},
		{"longer than its padding", "000;@", `><v>12345</v>`, "12345", ""},
		{"padded, with text", `"No."000\-00`, `><v>501</v>`, "No.005-01", ""},
		{"a date", "14", `><v>45000</v>`, "2023-03-15", ""},
		{"a date and a time", `yyyy"年"m"月"d"日" h:mm`, `><v>45000.5</v>`, "2023-03-15 12:00:00", ""},
		{"a number in a column of dates", "14", `><v>13800138000</v>`, "13800138000", ""},
		{"18 digits", "0", `><v>1.10101199003071E+17</v>`, "", "digits are lost"},
		{"18 digits, by Java", "0", `><v>1.10101199003071E17</v>`, "", "digits are lost"},
		{"18 digits, by LibreOffice", "0", `><v>1.10101199003071E+017</v>`, "", "digits are lost"},
		{"16 digits, filled up", "0", `><v>6222021234567890</v>`, "", "digits are lost"},
		{"a formula that never ran", "0", `><f>A9</f><v></v>`, "", "never calculated"},
		{"text that is not there", "0", `t="s"><v>99</v>`, "", "damaged"},
	} {
		t.Run(test.name, func(t *testing.T) {
			file := excelize.NewFile()
			defer file.Close()
			style := excelize.Style{CustomNumFmt: &test.format}
			if id, err := strconv.Atoi(test.format); err == nil && id > 0 {
				style = excelize.Style{NumFmt: id}
			}
			must(0, file.SetSheetCol("Sheet1", "A1", &[]any{"n", 777}))
			must(0, file.SetCellStyle("Sheet1", "A2", "A2", must(file.NewStyle(&style))))
			book := edited(must(file.WriteToBuffer()).String(), "><v>777</v>", " "+test.cell)
			if test.fault == "" {
				read(options{Columns: cols("n")}, piped(book)).wantKeys(t, test.key)
				return
			}
			read(options{Columns: cols("n")}, piped(book)).wantError(t, test.fault)
			if r := read(options{Columns: cols("n"), Scheme: "id"}, piped(book)); r.err == nil {
				t.Errorf("the id scheme took %q", r.keys)
			}
		})
	}
}

func TestBadWorkbooks(t *testing.T) {
	book, o := workbook([][]any{{"n"}, {777}, {888}}), options{Columns: cols("n"), SkipInvalid: true}
	read(o, piped(book[:len(book)/2])).wantError(t, "cut short or damaged")
	read(o, piped(edited(book, "777</v>", "777</x>"))).wantError(t, "cut short or damaged")

	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(w.Create("keys.txt"))
	must(0, w.Close())
	read(o, piped(archive.String())).wantError(t, "zip archive")

	large := edited(book, "777", strings.Repeat("7", 4<<20))
	for _, o := range []options{{Columns: cols("n"), MaxBytes: 1 << 20}, {Columns: cols("n"), MaxHeld: 1 << 20}} {
		if r := read(o, piped(large)); !errors.Is(r.err, keyreader.ErrTooLarge) {
			t.Errorf("a cell past the limit of %+v gave %.200v", o, r.err)
		}
	}
}
