package scan

import "strings"

const (
	mailbox       = alnum + `[\w.%+-]{0,63}@`
	mailDomain    = `[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+`
	longestLocal  = 64
	ssnDigits     = `[0-9]{3}-[0-9]{2}-[0-9]{4}`
	digitKeywords = "0 1 2 3 4 5 6 7 8 9"
	// Pages and documents keep a number on one line with no-break spaces.
	spaces = " \u00a0\u202f"
)

func personalDetectors() []*builtin {
	const space, gap = "[" + spaces + "]", "[" + spaces + "-]"
	personal := func(id, keywords string, lead int, pattern string, judge func(string, span) (span, bool)) *builtin {
		return &builtin{
			identity: identity{id: id, rank: rankFormat},
			set:      personalSet, keywords: strings.Fields(keywords), lead: lead, pattern: pattern, judge: judge,
		}
	}
	return []*builtin{
		personal("email", "@", longestLocal, mailbox+mailDomain, judgeEmail),
		personal("ssn", "-", 3, ssnDigits, wholeNumber(isIssuedSSN)),
		personal("payment-card", "2 3 4 5 6", 0,
			`[2-6][0-9]{3}(?:[0-9]{9,15}|`+gap+`[0-9]{6}`+gap+`[0-9]{4,5}|(?:`+gap+`[0-9]{4}){3})`,
			wholeNumber(isCardNumber)),
		personal("iban", digitKeywords, 2, `[A-Z]{2}[0-9]{2}(?:`+space+`?[A-Z0-9]){11,30}`, judgeIBAN),
		personal("phone", "+", 0, `\+[1-9](?:[`+spaces+`.-]?(?:[0-9]|\([0-9]{1,4}\)))+`,
			wholeNumber(isInternationalPhone)),
		personal("phone", "( 2 3 4 5 6 7 8 9 1-", 0,
			`(?:1-)?(?:\([2-9][0-9]{2}\)`+space+`?|[2-9][0-9]{2}[.-])[0-9]{3}[.-][0-9]{4}`,
			wholeNumber(func(string) bool { return true })),
	}
}

// exampleDetectors is a set for teaching: one fixed placeholder and one denial.
func exampleDetectors() []*builtin {
	return []*builtin{{
		identity: identity{id: "example-email", fixed: "[EMAIL]", rank: rankExample},
		set:      exampleSet, keywords: []string{"@"}, lead: longestLocal, pattern: mailbox + mailDomain,
		judge: judgeValue(func(address string) bool { return hasSuffixFold(address, "@example.com") }),
	}, {
		identity: identity{id: "example-ssn", deny: true, rank: rankExample},
		set:      exampleSet, keywords: []string{"-"}, lead: 3, pattern: ssnDigits,
		judge: wholeNumber(func(string) bool { return true }),
	}}
}

func judgeEmail(text string, value span) (span, bool) {
	address := value.of(text)
	top := address[strings.LastIndexByte(address, '.')+1:]
	switch top {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "service": // icon@2x.png, getty@tty1.service
		return value, false
	}
	isLogin := strings.HasPrefix(address, "git@") || strings.HasSuffix(text[:value.start], "://")
	return value, !isLogin && len(top) >= 2 && count(top, isLetter) == len(top)
}

// wholeNumber makes a judge that also refuses part of a longer number, a decimal or an identifier.
func wholeNumber(valid func(number string) bool) func(string, span) (span, bool) {
	return func(text string, value span) (span, bool) {
		continues := func(separator, beyond int) bool {
			c := byteAt(text, separator)
			return (c == '-' || c == '.') && isDigit(byteAt(text, beyond))
		}
		// Before grep's context lines stands file-12-, so only a dot counts on the left.
		isFraction := byteAt(text, value.start-1) == '.' && continues(value.start-1, value.start-2)
		goesOn := isAlnum(byteAt(text, value.end)) || continues(value.end, value.end+1)
		return value, !goesOn && !isFraction && valid(value.of(text))
	}
}

func isIssuedSSN(ssn string) bool {
	area, rest, _ := strings.Cut(ssn, "-")
	group, serial, _ := strings.Cut(rest, "-")
	isIssuedArea := area != "000" && area != "666" && area[0] != '9'
	return isIssuedArea && group != "00" && serial != "0000"
}

// isInternationalPhone wants separators or a full length, since a diff puts a plus before any number.
func isInternationalPhone(number string) bool {
	digits := count(number, isDigit)
	isLongEnough := digits >= 11 || digits >= 9 && strings.ContainsAny(number, spaces)
	return isLongEnough && digits <= 15 && strings.Count(number, ".") != 1
}

func isCardNumber(number string) bool {
	digits := strings.Join(strings.Fields(strings.ReplaceAll(number, "-", "")), "")
	var issued bool
	prefix := digits[:4]
	switch n := len(digits); {
	case prefix[0] == '4': // Visa
		issued = n == 13 || n == 16 || n == 19
	case prefix >= "5100" && prefix <= "5599", prefix >= "2221" && prefix <= "2720": // Mastercard
		issued = n == 16
	case hasAnyPrefix(prefix, "34", "37"): // American Express
		issued = n == 15
	case hasAnyPrefix(prefix, "30", "36", "38"): // Diners Club
		issued = n == 14 || n == 16
	case hasAnyPrefix(prefix, "35", "6011", "62", "64", "65"): // JCB, Discover, UnionPay
		issued = n >= 16
	}
	// Luhn: every second digit from the right counts double, by the sum of its digits.
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = 2*d%10 + 2*d/10
		}
		sum += d
	}
	return issued && sum%10 == 0
}

// ibanLengths gives each country's length after its code.
const ibanLengths = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 " +
	"EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 " +
	"KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 " +
	"PS29 PT25 QA29 RO24 RS22 SA24 SC31 SE24 SI19 SK24 SM27 SV28 TN24 TR26 UA29 VA22 VG24 XK20"

// judgeIBAN cuts the match to its country's length, since capitals may follow it.
func judgeIBAN(text string, value span) (span, bool) {
	at := strings.Index(ibanLengths, text[value.start:value.start+2])
	if at < 0 {
		return value, false
	}
	length := int(ibanLengths[at+2]-'0')*10 + int(ibanLengths[at+3]-'0')
	compact := make([]byte, 0, length)
	end := value.start
	for ; end < value.end && len(compact) < length; end++ {
		if isAlnum(text[end]) {
			compact = append(compact, text[end])
		}
	}
	// ISO 7064: with its first four characters last and letters from 10, it leaves 1 modulo 97.
	remainder := 0
	for i := range compact {
		if c := compact[(i+4)%len(compact)]; isDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	return span{value.start, end}, len(compact) == length && remainder == 1 && !isAlnum(byteAt(text, end))
}
