package keyreader

import (
	"net/netip"
	"regexp"
	"strings"
)

// hostsEntry returns the names in a line of a hosts file.
func hostsEntry(line string) (names string, ok bool) {
	i := strings.IndexByte(line, ' ')
	if tab := strings.IndexByte(line, '\t'); tab >= 0 && (i < 0 || tab < i) {
		i = tab
	}
	if i < 0 {
		return "", false
	}
	if address := line[:i]; address != "0" { // some lists shorten 0.0.0.0
		if _, err := netip.ParseAddr(address); err != nil {
			return "", false
		}
	}
	names, _, _ = strings.Cut(line[i:], "#")
	return names, true
}

// ownHost reports whether a name is one that hosts files list for the machine itself.
func ownHost(name string) bool {
	switch strings.ToLower(name) {
	case "localhost", "localhost.localdomain", "localhost4", "localhost4.localdomain4",
		"localhost6", "localhost6.localdomain6", "local", "broadcasthost", "0.0.0.0",
		"ip6-localhost", "ip6-loopback", "ip6-localnet", "ip6-mcastprefix",
		"ip6-allnodes", "ip6-allrouters", "ip6-allhosts":
		return true
	}
	return false
}

// isBlocklist reports whether most of the first lines are adblock rules, or entries of a hosts
// file that send names nowhere.
func (s sample) isBlocklist() bool {
	entries := s.without(func(r sampleRow) bool { return strings.IndexAny(trim(r.text), "#!") == 0 || adblockTitle(trim(r.text)) })
	return entries.most(func(r sampleRow) bool { return blockingLine.MatchString(trim(r.text)) })
}

var blockingLine = regexp.MustCompile(`^(\|\|.*\^|(0\.0\.0\.0|127\.0\.0\.1|::1?)(\s+\w[\w.-]*)+\s*(#|$))`)
