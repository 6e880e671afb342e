package keyreader

import (
	"net/netip"
	"strings"
)

// hostsEntry returns the names in a line of a hosts file.
func hostsEntry(line string) (names string, ok bool) {
	address, names := cutWord(line)
	if names == "" {
		return "", false
	}
	if address != "0" { // some lists shorten 0.0.0.0
		if _, err := netip.ParseAddr(address); err != nil {
			return "", false
		}
	}
	names, _, _ = strings.Cut(names, "#")
	return names, true
}

func addHosts(c *Chunk, names string, r row) {
	for name := range strings.FieldsSeq(names) {
		if !ownHost(name) {
			c.add(name, r)
		}
	}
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
