package keyreader

import (
	"errors"
	"strings"
)

var errDnsmasq = errors.New("dnsmasq's names stand between slashes, as in address=/ads.example/")

func isDnsmasq(line string) bool {
	option, _ := cutKeyword(line, "=")
	return option == "address" || option == "server" || option == "local"
}

// addDnsmasq adds the names in /NAME/NAME/TARGET, unless their queries go to another server.
func addDnsmasq(c *Chunk, line string, r row) {
	option, value := cutKeyword(line, "=")
	value = strings.Trim(trim(value), `"`)
	forwards, last := option != "address", strings.LastIndexByte(value, '/')
	switch target := value[last+1:]; {
	case last < 0 && forwards && target != "": // the server for all other names
	case last < 2 || value[0] != '/' || strings.Contains(value, "//"):
		c.refuse(line, r, errDnsmasq)
	case forwards && target == "#": // "as usual", which only a name below a listed one needs
		c.refuse(line, r, errException)
	case !forwards || target == "":
		for name := range strings.SplitSeq(value[1:last], "/") {
			if !strings.HasPrefix(name, "*.") {
				name = c.join(".", strings.TrimLeft(name, "."))
			}
			c.add(name, r)
		}
	}
}
