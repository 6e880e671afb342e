package spell

import (
	"slices"
	"strings"
)

// A combined key is made of several parts, and is written as a row of CSV: 7,"Lee, Ann".
// Its scheme is that of a part, and an option that names the parts: "text/1 combine=id,name".

// CombineOption starts that option.
const CombineOption = "combine="

// Parts splits a scheme into that of each part, and the parts' names. It gives none unless keys are combined.
func Parts(scheme string) (each string, names []string) {
	each, rest, combined := strings.Cut(scheme, CombineOption)
	if !combined {
		return scheme, nil
	}
	list, more, _ := strings.Cut(rest, " ")
	return strings.TrimSpace(each + more), strings.Split(list, ",")
}

// AppendPart appends a part of a combined key, in quotes if it needs them.
func AppendPart(dst []byte, part string) []byte {
	if !NeedsQuotes(part) {
		return append(dst, part...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(part, `"`, `""`)...), '"')
}

// NeedsQuotes reports whether a part would not be one cell as it stands.
func NeedsQuotes[T string | []byte](part T) bool {
	for i := range len(part) {
		if c := part[i]; c <= ',' && (c == ',' || c == '"' || c == '\n' || c == '\r') {
			return true
		}
	}
	return false
}

// InEveryPart makes a key of the scheme out of one that a part could be.
func InEveryPart(scheme, key string) string {
	_, names := Parts(scheme)
	return strings.Join(slices.Repeat([]string{key}, max(len(names), 1)), ",")
}
