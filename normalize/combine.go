package normalize

import (
	"cmp"

	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Combined is the scheme of keys that have several parts, as the command's --combine makes them.
// Each part is spelled by the scheme each, or taken as it is if that is empty. The filter
// remembers the parts' names, and refuses a key with another number of parts. [Join] makes a key.
func Combined(each string, names ...string) string {
	return cmp.Or(each, "raw") + " " + scheme.CombineOption(names)
}

// Join makes a key for a [Combined] scheme. It is the parts as a row of CSV, such as 7,"Lee, Ann".
func Join(parts ...string) string {
	key := make([]byte, 0, 64)
	for i, part := range parts {
		if i > 0 {
			key = append(key, ',')
		}
		key = spell.AppendPart(key, part)
	}
	return string(key)
}
