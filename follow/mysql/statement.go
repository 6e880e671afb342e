package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"
)

// Statements are told apart by their first words, which come before any string. Beyond those nothing is
// parsed: a name counts wherever it stands, so a mistake only ever costs a scan.
var (
	nextWord = regexp.MustCompile(`^(?:\s|/\*M?!\d*|\*/|/\*(?s:.*?)\*/|(?:#|--)[^\n]*)*(\w*)`)

	harmless    = regexp.MustCompile(`^(COMMIT|ROLLBACK|SAVEPOINT|RELEASE|GRANT|REVOKE|FLUSH|OPTIMIZE|ANALYZE TABLES?|SET (PASSWORD|DEFAULT ROLE)) `)
	writes      = regexp.MustCompile(`^(INSERT|REPLACE|UPDATE|DELETE|SELECT|WITH) `)
	defines     = regexp.MustCompile(`^(CREATE|ALTER|DROP|RENAME|REPAIR) `)
	makesTable  = regexp.MustCompile(`^CREATE (OR REPLACE )?(TEMPORARY )?TABLE `)
	altersTable = regexp.MustCompile(`^(CREATE OR REPLACE|ALTER( ONLINE| IGNORE)*|DROP|RENAME|REPAIR) TABLES? `)
	dropsSchema = regexp.MustCompile(`^(CREATE OR REPLACE|DROP) (DATABASE|SCHEMA) `)

	hasQuery     = regexp.MustCompile(`(?i)[^a-z_](SELECT[^\w\x60]|VALUES\s*(\(|/|ROW))|[^\w\x60]SELECT\x60`) // \x60 quotes a name
	addsIndirect = regexp.MustCompile(`(?i)(VIEW|FUNCTION|PACKAGE|TRIGGER|RENAME)\b`)
)

// firstWords gives up to five in upper case, each with a space after it. Code in a version's comment counts.
func firstWords(text string) (words string) {
	for range 5 {
		match := nextWord.FindStringSubmatch(text)
		if match[1] == "" {
			break
		}
		words, text = words+strings.ToUpper(match[1])+" ", text[len(match[0]):]
	}
	return words
}

// statement fails for one that may have changed the table's rows or definition. An error quotes only
// its verb, as the rest may be private.
func (r *stream) statement(e *replication.QueryEvent) error {
	text := string(e.Query)
	if text == "BEGIN" {
		return nil
	}
	words, s := firstWords(text), statement{strings.ToLower(text), string(e.Schema), utf8.ValidString(text)}
	verb, _, _ := strings.Cut(words, " ")
	switch {
	case harmless.MatchString(words):
	case verb == "XA":
		return r.xa.hear(text, r.at)
	case verb == "TRUNCATE":
		if s.mentions(r.table.name) {
			r.sink.Truncated()
		}
	case writes.MatchString(words), makesTable.MatchString(words) && hasQuery.MatchString(text):
		err := fmt.Errorf("a statement (%s) may have written to the table, as it would from a session whose binlog_format is not ROW", verb)
		if r.indirect == nil {
			return r.server.lacks(fmt.Errorf("%w; the user cannot see all triggers, views and functions", err), "SELECT, TRIGGER", "*.*")
		} else if r.indirectStale || slices.ContainsFunc(r.table.watched, s.mentions) || slices.ContainsFunc(r.indirect.names, s.mentions) {
			return err
		}
	case !defines.MatchString(words),
		altersTable.MatchString(words) && slices.ContainsFunc(r.table.watched, s.mentions),
		dropsSchema.MatchString(words) && slices.ContainsFunc(r.table.watched, func(n tableName) bool { return s.has(n.schema) }):
		return fmt.Errorf("a statement (%s) may have changed the table, or one that cascades to it", verb)
	case addsIndirect.MatchString(text):
		r.indirectStale = true
	}
	return nil
}

// statement is logged in its client's character set, and with its own kind of quotes.
type statement struct {
	lower  string
	schema string // that its session uses
	isUTF8 bool
}

func (s statement) mentions(name tableName) bool {
	return (strings.EqualFold(s.schema, name.schema) || s.has(name.schema)) && s.has(name.table)
}

// has finds a name that is no part of a longer one. Digits before it may be the version in a comment.
func (s statement) has(name string) bool {
	if strings.ContainsFunc(name, func(c rune) bool { return c == '`' || c == '"' || c > unicode.MaxASCII && !s.isUTF8 }) {
		return true
	}
	name = strings.ToLower(name)
	for from := 0; ; from++ {
		i := strings.Index(s.lower[from:], name)
		if i < 0 {
			return false
		}
		from += i
		before, after := strings.TrimRight(s.lower[:from], "0123456789"), s.lower[from+len(name):]
		if (before == "" || !inName(before[len(before)-1])) && (after == "" || !inName(after[0])) {
			return true
		}
	}
}

func inName(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '_' }
