package doctest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// page is a Markdown file, split into its fenced blocks and the rest.
type page struct {
	path   string
	prose  string
	blocks []block
}

type block struct {
	line     int
	language string
	text     string
	output   *string // of the text block that directly follows
}

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func readPage(path string) page {
	text := string(must(os.ReadFile(path)))
	p := page{path: path, prose: fenced.ReplaceAllString(text, "")}
	end := 0
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		b := block{line: 1 + strings.Count(text[:at[0]], "\n"), language: text[at[2]:at[3]], text: strings.TrimRight(text[at[4]:at[5]], "\n")}
		if end > 0 && strings.TrimSpace(text[end:at[0]]) == "" && (b.language == "text" || b.language == "") {
			p.blocks[len(p.blocks)-1].output = &b.text
		}
		p.blocks, end = append(p.blocks, b), at[1]
	}
	return p
}

func (p page) name() string { return strings.TrimSuffix(filepath.Base(p.path), ".md") }

func eachPage(t *testing.T, test func(*testing.T, page)) {
	root := testenv.Root()
	for _, path := range append(must(filepath.Glob(filepath.Join(root, "docs", "*.md"))), filepath.Join(root, "README.md")) {
		p := readPage(path)
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^):\s]+)\)`) // one with a colon is not relative
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors are the names that GitHub gives the headings.
func (p page) anchors() (names []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinks(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("the link to %s leads to no file", match[1])
			} else if anchor != "" && !slices.Contains(readPage(target).anchors(), anchor) {
				t.Errorf("the link to %s leads to no heading", match[1])
			}
		}
	})
}
