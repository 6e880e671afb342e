package scheme

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// parseRange reads an address, a CIDR range or an a-b range.
func parseRange(key string) (ipRange, error) {
	// An address with a zone goes the long way: netip would take "%eth0/64" for the zone.
	if strings.IndexByte(key, '/') >= 0 {
		if prefix, err := netip.ParsePrefix(key); err == nil {
			return rangeOfPrefix(prefix)
		}
	} else if strings.IndexByte(key, '%') < 0 {
		if addr, err := netip.ParseAddr(key); err == nil {
			return ipRange{addr.Unmap(), addr.Unmap()}, nil
		}
	}
	return parseAnyRange(key)
}

func parseAnyRange(key string) (ipRange, error) {
	key, err := tidy(key)
	if err != nil {
		return ipRange{}, err
	}
	key = strings.Clone(strings.ReplaceAll(key, "–", "-")) // netip's errors and zones keep their input
	if text, length, ok := strings.Cut(key, "/"); ok {
		text, _, _ = strings.Cut(text, "%")
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text) + "/" + strings.TrimSpace(length))
		if err != nil {
			return ipRange{}, fmt.Errorf("it is not a CIDR range such as 192.0.2.0/24 (%s)", causeOf(err))
		}
		return rangeOfPrefix(prefix)
	}
	from, to, isRange := strings.Cut(key, "-")
	if !isRange || strings.Contains(from, "%") && strings.Count(to, ":") < 2 { // a zone such as br-lan
		addr, err := parseAddr(key)
		return ipRange{addr, addr}, err
	}
	first, err := parseAddr(strings.TrimSpace(from))
	if err != nil {
		return ipRange{}, err
	}
	last, err := parseAddr(strings.TrimSpace(to))
	switch {
	case err != nil:
		return ipRange{}, errors.New("a range needs two whole addresses, as in 192.0.2.10-192.0.2.20")
	case first.Is4() != last.Is4():
		return ipRange{}, errors.New("the range has one IPv4 end and one IPv6 end")
	case last.Less(first):
		return ipRange{}, errors.New("the range ends before it starts")
	}
	return ipRange{first, last}, nil
}

// parseAddr also takes an address as servers log it, in brackets or with a port.
func parseAddr(text string) (netip.Addr, error) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(text)
	if err != nil {
		withPort, portErr := netip.ParseAddrPort(text)
		if portErr != nil {
			return addr, fmt.Errorf("it is not an IP address, CIDR range or a-b range (%s)", causeOf(err))
		}
		addr = withPort.Addr()
	}
	if strings.ContainsAny(addr.Zone(), " \t,;") {
		return addr, errors.New("there is more after the address")
	}
	return addr.WithZone("").Unmap(), nil
}

func rangeOfPrefix(prefix netip.Prefix) (ipRange, error) {
	const mappedBits = 96
	prefix = prefix.Masked()
	if prefix.Addr().Is4In6() {
		if prefix.Bits() == mappedBits { // IPv6 bogon lists have it, and do not mean to block all of IPv4
			return ipRange{}, errors.New("it holds every IPv4 address; write 0.0.0.0/0 if that is meant")
		}
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	return ipRange{prefix.Addr(), lastOf(prefix)}, nil
}

// causeOf drops the call and the key with which netip starts its messages.
func causeOf(err error) string {
	const end = `"): `
	if i := strings.LastIndex(err.Error(), end); i >= 0 {
		return err.Error()[i+len(end):]
	}
	return err.Error()
}
