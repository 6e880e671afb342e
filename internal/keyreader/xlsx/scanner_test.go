package xlsx

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []element  `xml:",any"`
}

// tags gives the name of each element in order, and then its attributes.
func (e element) tags() []string {
	tags := []string{e.XMLName.Local}
	for _, attr := range e.Attrs {
		tags = append(tags, attr.Name.Local+"="+attr.Value)
	}
	for _, child := range e.Children {
		tags = append(tags, child.tags()...)
	}
	return tags
}

func FuzzScannerAgreesWithTheLibrary(f *testing.F) {
	for _, content := range []string{
		`<c r="A1" t = 's'><v>1</v ></c><c/><c a="/" b='">' />`,
		"<x:t xml:space=\"preserve\"\n> a&amp;b&#x5F20;&#10;\r\n > </x:t>",
		`<t>a<!-- <b> ' -->b<![CDATA[<c>&amp;]]]]><?pi "> ?>c<u>not its own</u>d</t>`,
		`<t><!--></t>--></t>`,
	} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		document := `<?xml version="1.0"?><root><first>` + content + `</first></root>`
		scan := func() *scanner { return newScanner(iotest.OneByteReader(strings.NewReader(document)), 1<<20) }
		var tags, texts []string
		s := scan()
		for s.step() {
			if s.started {
				tags = append(tags, string(s.name))
				for name, value := range s.attributes() {
					tags = append(tags, string(name)+"="+string(value))
				}
			}
		}
		second := scan()
		second.find("first")
		for second.child(2) {
			texts = append(texts, string(second.appendText(nil)))
		}

		var root element
		declarations := strings.Count(content, "<!") - strings.Count(content, "<!--") - strings.Count(content, cdata)
		if xml.Unmarshal([]byte(document), &root) != nil || declarations > 0 || strings.Contains(content, "</first") ||
			strings.Contains(content, cdata) && strings.Contains(content, "\r") || len(tags) > deepest {
			return // no workbook has these
		}
		var want []string
		for _, child := range root.Children[0].Children {
			want = append(want, child.Text)
		}
		if !errors.Is(s.err, io.EOF) || !slices.Equal(texts, want) {
			t.Fatalf("got the texts %q, want %q: %v", texts, want, s.err)
		}
		if !strings.ContainsAny(content, "&:\r") && !slices.Equal(tags, root.tags()) {
			t.Fatalf("got %q, want %q", tags, root.tags())
		}
	})
}

func TestScannerFindsDamage(t *testing.T) {
	for _, document := range []string{"<a><b>", "<a></b>", "</a>", "<a></a><b", `<a b="></a>`, "<a><!-- </a>", "<a>&nbsp;</a>",
		strings.Repeat("<a>", deepest+1) + strings.Repeat("</a>", deepest+1)} {
		s := newScanner(strings.NewReader(document), 1<<20)
		for s.find("a") {
			s.appendText(nil)
		}
		if s.err == nil || errors.Is(s.err, io.EOF) {
			t.Errorf("%.40s ends with %v", document, s.err)
		}
	}
}
