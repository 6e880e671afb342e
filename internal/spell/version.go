package spell

import (
	"strconv"
	"strings"
)

// Version is the 2 of a scheme such as "phone/2 region=CN", or 0 if it names none.
func Version(scheme string) int {
	first, _, _ := strings.Cut(strings.TrimSpace(scheme), " ")
	_, number, _ := strings.Cut(first, "/")
	version, _ := strconv.Atoi(number)
	return version
}

// AtVersion is a filter's stored scheme with another version. Raw keys have none.
func AtVersion(stored string, version int) string {
	return strings.Replace(stored, "/"+strconv.Itoa(Version(stored)), "/"+strconv.Itoa(version), 1)
}
