package blocklist

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// providers give mailboxes to the public, so one spammer there says nothing of the rest. Most
// have several endings (yahoo.com, yahoo.co.jp), and are known by the name before it.
var providers = strings.Fields(`
	gmail googlemail outlook hotmail live msn yahoo ymail rocketmail aol icloud me mac
	proton protonmail pm tuta tutanota fastmail hey zoho zohomail mail email mailbox posteo
	gmx web t-online freenet bluewin orange wanadoo free sfr laposte libero virgilio tiscali
	seznam wp o2 onet interia abv ukr yandex ya rambler bk inbox list btinternet sky virginmedia
	comcast verizon att sbcglobal bellsouth cox charter shaw rogers bigpond uol bol terra rediffmail
	qq foxmail 163 126 yeah 139 189 wo sina sohu aliyun 21cn tom
	naver daum hanmail kakao nate docomo ezweb au softbank`)

func isProvider(domain string) bool {
	registered, err := publicsuffix.EffectiveTLDPlusOne(domain)
	name, _, _ := strings.Cut(registered, ".")
	return err != nil || slices.Contains(providers, name) // a bare suffix, or localhost, is nobody's own
}
