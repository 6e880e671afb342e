package keyreader

import "strings"

// Rejects gathers the rows that SkipInvalid passes over, as a file that the same Options can read
// once it is mended. The zero value is ready for use.
type Rejects struct {
	begun   bool
	heading string // the last that was given
}

// Append adds the invalid rows of a chunk to text, each once. It is for an ordered step.
func (r *Rejects) Append(text []byte, c *Chunk) []byte {
	if len(c.Invalid) == 0 {
		return text
	}
	if !r.begun && c.part.options.Encoding != "" {
		text = append(text, utf8BOM...) // the rows have been decoded, and a mark overrules the option
	}
	if c.part.heading != r.heading {
		text = append(text, c.part.heading...)
	}
	r.begun, r.heading = true, c.part.heading
	for i, f := range c.faults {
		if i == 0 || f.row != c.faults[i-1].row {
			text = append(text, c.data[f.start:f.end]...)
		}
	}
	return text
}

// keepHeading picks a sep= line and the header out of the lines above a part's rows.
func (p *part) keepHeading(above string) {
	first := above[:strings.IndexByte(above, '\n')+1]
	if namedSeparator(first) != "" {
		p.heading = strings.Clone(first)
	}
	if !p.header.guessed {
		p.heading += p.header.text
	}
}
