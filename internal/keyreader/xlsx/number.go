package xlsx

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A numberFormat is as much of a display format as says what a number stands for. Whatever only
// rounds it or groups its digits is ignored.
type numberFormat struct {
	date, clock bool
	digits      []string // the text around each 0 of a format such as 000-0000
}

func (w *Workbook) readFormats(name string) error {
	var styles struct {
		Custom []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			ID int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := w.decode(name, &styles); err != nil {
		return err
	}
	custom := map[int]numberFormat{}
	for _, format := range styles.Custom {
		custom[format.ID] = parseFormat(format.Code)
	}
	for _, style := range styles.Cells {
		format, found := custom[style.ID]
		if id := style.ID; !found { // ECMA-376 numbers the built-in formats; from 27 they are East Asian
			format.date = 14 <= id && id <= 22 || 27 <= id && id <= 36 || id == 45 || id == 47 || 50 <= id && id <= 58
			format.clock = 18 <= id && id <= 22
		}
		w.formats = append(w.formats, format)
	}
	return nil
}

var (
	literal  = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^]]*]`)
	duration = regexp.MustCompile(`(?i)\[[hms]+]`)
	padding  = regexp.MustCompile(`"([^"]*)"|\\(.)|_.|([-+() ])|0`)
)

func parseFormat(code string) (f numberFormat) {
	code, _, _ = strings.Cut(code, ";") // the part for positive numbers
	symbols := strings.ToLower(literal.ReplaceAllString(code, ""))
	if strings.ContainsAny(symbols, "ymdhs") && !strings.ContainsAny(symbols, "#?") && symbols[0] != '0' {
		return numberFormat{date: !duration.MatchString(code), clock: strings.ContainsAny(symbols, "hs")}
	}
	if strings.Count(symbols, "0") < 2 || padding.ReplaceAllString(code, "") != "" {
		return f
	}
	f.digits = []string{""}
	for _, m := range padding.FindAllStringSubmatch(code, -1) {
		if m[0] == "0" {
			f.digits = append(f.digits, "")
		}
		f.digits[len(f.digits)-1] += m[1] + m[2] + m[3]
	}
	return f
}

// write spells out a stored number, such as 1.3800138E10.
func (f numberFormat) write(stored string, date1904 bool) string {
	const lastDay = 2958465 // 9999-12-31
	value, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil:
		return stored
	case math.Abs(value) >= 1e15:
		// Excel keeps 15 digits and fills up with zeros. Only a library stores a last digit, and then it is exact.
		if strings.Trim(stored, "-0123456789") == "" && !strings.HasSuffix(stored, "0") {
			return f.pad(stored)
		}
		return strconv.FormatFloat(value, 'E', 14, 64)
	case f.date && 0 <= value && value <= lastDay:
		return f.writeDate(value, date1904)
	}
	return f.pad(strconv.FormatFloat(value, 'f', -1, 64))
}

func (f numberFormat) pad(number string) string {
	zeros := len(f.digits) - 1
	if zeros < 0 || strings.ContainsAny(number, "-.") {
		return number
	}
	number = strings.Repeat("0", max(zeros-len(number), 0)) + number
	spare := len(number) - zeros
	text := f.digits[0] + number[:spare]
	for i, after := range f.digits[1:] {
		text += number[spare+i:][:1] + after
	}
	return text
}

// writeDate follows ISO 8601, since the displayed form depends on who opens the file.
func (f numberFormat) writeDate(days float64, date1904 bool) string {
	whole, part := math.Modf(days)
	layout := time.DateOnly
	if whole == 0 {
		layout = "15:04:05.999"
	} else if f.clock || part != 0 {
		layout += " 15:04:05.999"
	}
	if date1904 {
		whole += 1462
	} else if whole < 61 { // Excel counts a 29 February 1900
		whole++
	}
	day := time.Date(1899, 12, 30+int(whole), 0, 0, 0, 0, time.UTC)
	return day.Add(time.Duration(part * float64(24*time.Hour)).Round(time.Millisecond)).Format(layout)
}
