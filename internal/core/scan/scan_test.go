package scan_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/core/scan"
	"picket/internal/testkit/scantest"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// newScanner fills in a key, and the secrets set if c names none.
func newScanner(t testing.TB, c scan.Config) *scan.Scanner {
	t.Helper()
	if c.Key == nil {
		c.Key = []byte("test key")
	}
	if c.Sets == nil {
		c.Sets = []string{"secrets"}
	}
	s, err := scan.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// redact also checks what holds for every text: findings are in order, and the result has none.
func redact(t testing.TB, s *scan.Scanner, text string) (string, []scan.Finding) {
	t.Helper()
	admitted, findings, err := s.Redact(text)
	if err != nil {
		t.Fatalf("Redact(%q): %v", text, err)
	}
	for i, f := range findings {
		if f.Start >= f.End || i > 0 && f.Start < findings[i-1].End {
			t.Fatalf("Redact(%q): findings are empty or overlap: %v", text, findings)
		}
	}
	if len(findings) == 0 && admitted != text {
		t.Fatalf("Redact(%q) = %q without a finding", text, admitted)
	}
	if again, err := s.Scan(admitted); len(again) > 0 || err != nil {
		t.Fatalf("admitted text %q has findings %v, error %v", admitted, again, err)
	}
	return admitted, findings
}

func values(text string, findings []scan.Finding) []string {
	var found []string
	for _, f := range findings {
		found = append(found, text[f.Start:f.End])
	}
	return found
}

// checkMarked checks that the findings in a text are exactly what stands between « and ».
func checkMarked(t *testing.T, s *scan.Scanner, marked string) {
	t.Helper()
	var want []string
	for _, part := range strings.Split(marked, "«")[1:] {
		value, _, _ := strings.Cut(part, "»")
		want = append(want, value)
	}
	text := strings.NewReplacer("«", "", "»", "").Replace(marked)
	if _, findings := redact(t, s, text); !slices.Equal(values(text, findings), want) {
		t.Errorf("in %q found %q, want %q", text, values(text, findings), want)
	}
}

// randomText returns letters and digits that do not read as words.
func randomText(r *rand.Rand, n int) string {
	text := make([]byte, n)
	for i := range text {
		kind := [...]string{"BCDFGHJKLMNPQRSTVWZ", "bcdfghjklmnpqrstvwz", "123456789"}[i%3]
		text[i] = kind[r.IntN(len(kind))]
	}
	return string(text)
}

func jsonEscaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

func TestEveryDetectorHasSamples(t *testing.T) {
	hasNoFormat := func(id string) bool { return id == scan.KnownValueID || id == scan.DotenvValueID }
	want := slices.DeleteFunc(scan.BuiltinIDs(), hasNoFormat)
	if diff := cmp.Diff(want, scantest.IDs()); diff != "" {
		t.Error(diff)
	}
}

func TestEveryDetectorIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference/detectors.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range scan.BuiltinIDs() {
		if !strings.Contains(string(manual), "`"+id+"`") {
			t.Errorf("the manual does not name %s", id)
		}
	}
}

func TestPlantedTokensAreFound(t *testing.T) {
	surroundings := []struct{ before, after string }{
		{"", ""},
		{"I tried ", " and it failed.\n"},
		{"@@ -1 +1 @@\n-", "\n context\n"},
		{"config/app.txt:12:", "\r\n"},
		{`first\n`, `\nlast`},
		{"\x1b[01;31m", "\n"},
		{"\xff\xfe\x00", "\x00\x80"},
	}
	secrets := newScanner(t, scan.Config{})
	r := seeded()
	planted, exact := 0, 0
	for _, id := range scantest.IDs() {
		s := secrets
		if slices.Contains([]string{"email", "ssn", "payment-card", "iban", "phone"}, id) {
			s = newScanner(t, scan.Config{Sets: []string{"personal"}})
		} else if strings.HasPrefix(id, "example-") {
			s = newScanner(t, scan.Config{Sets: []string{"example"}})
		}
		for _, around := range surroundings {
			const rounds = 20
			misses, missed := 0, ""
			for range rounds {
				sample := scantest.New(r, id)
				text := around.before + sample.Text + around.after
				_, findings := redact(t, s, text)
				if len(findings) != 1 || findings[0].Detector != id || values(text, findings)[0] != sample.Value {
					misses, missed = misses+1, text
				}
			}
			if misses > 1 {
				t.Errorf("%s: %d of %d not found exactly, such as %q", id, misses, rounds, missed)
			}
			planted, exact = planted+rounds, exact+rounds-misses
		}
	}
	if exact*1000 < planted*998 {
		t.Errorf("found %d of %d exactly", exact, planted)
	}
}

func TestLiteralsAreFoundAndCodeIsNot(t *testing.T) {
	r := seeded()
	fill := strings.NewReplacer("RANDOM", randomText(r, 24), "SHORT", randomText(r, 9),
		"CHOSEN", "hunter"+strconv.Itoa(10+r.IntN(90)),
		"HEX", strings.TrimPrefix(scantest.New(r, "pulumi-token").Value, "pul-"),
		"UUID", strings.TrimPrefix(scantest.New(r, "hubspot-token").Value, "pat-na1-"),
		"LOGIN", base64.StdEncoding.EncodeToString([]byte("me:"+randomText(r, 6))))
	s := newScanner(t, scan.Config{})
	for _, marked := range []string{
		`password=«CHOSEN»`, `password: «CHOSEN»`, `PGPASSWORD=«SHORT» psql`, `export DB_PASS='«SHORT#&;»'`,
		`DB_PASSWORD=«SHORT&!(x»`, `DB_PASSWORD = "«Grüße-SHORT»"`, `"password": "«SHORT\"x»",`,
		`{\"password\":\"«SHORT»\"}`, `{\\\"apiKey\\\": \\\"«RANDOM»\\\"}`, `a\nSECRET_KEY_BASE=«HEX»\nb`,
		`apiKey: '«UUID»'`, `GITHUB_TOKEN_WORK=«RANDOM»`, `const apiKey: string = "«RANDOM»";`,
		`var secret string = "«RANDOM»"`, "token := `«RANDOM»`", `'secret' => '«RANDOM»',`,
		`config["api_key"] = "«RANDOM»"`, `define('DB_PASSWORD', '«SHORT»');`, `<password>«SHORT»</password>`,
		`tool --token «RANDOM» --verbose`, `tool --password=«SHORT»`, `SECRET_KEY = b'«RANDOM»'`, `STRIPE_KEY=«RANDOM»`,
		`Server=db;User Id=app;Password=«CHOSEN»;Encrypt=true`, `GET /v1?access_token=«RANDOM»&page=2`,
		`//registry.test/:_authToken=«RANDOM»`, `-H "X-Api-Key: «RANDOM»"`, `(secret=«RANDOM»)`, `password = "«RANDOM»`,
		`+12 client_secret: «RANDOM»`, `.env:3:API_TOKEN=«RANDOM»`, `.env-3-API_TOKEN=«RANDOM»`,
		`DB_PASSWORD=«correct-horse-battery-staple»`, `https://me:«SHORT@x»@host/path`, `mysql:\/\/me:«SHORT»@host`,
		`"Authorization": "Basic «LOGIN»"`, `authorization: token «HEX»`, `DB_PASSWORD=«purplemonkeydishwasher»`,
		`CI_TOKEN=«UUID»`, `a.js:1: x="«ghp_SHORT»... [truncated]`, `set("Authorization", "Bearer «RANDOM»")`,
		`ENV API_KEY «RANDOM»`, `#define API_KEY "«RANDOM»"`, `machine x.test login me password «RANDOM»`,
		`the API key is «RANDOM».`, "Client secret \t«RANDOM»", `Secret Key: «HEX»`, `**Password:** «SHORT»`,
		"**API key**: `«HEX»`", `/maps?key=«RANDOM»&q=1`, `env.JWT_SECRET || "«HEX»"`, `password = """«SHORT»"""`,
		`mysql -u root -h db -p«SHORT» shop`, `sshpass -p '«SHORT»' ssh x`, `CREATE USER a WITH PASSWORD '«CHOSEN»';`,
		`[![c](b.svg?token=«SHORTSHORT»)](x)`,
		`https://«HEX»@git.test/a.git`, `https://«HEX»:x-oauth-basic@git.test`, `docker login -u me -p «SHORT» x.test`,
		`.setPassword("«RANDOM»")`,

		`https://RANDOM@o1.sentry.test/1`, `docker login -u me -p $PW`, `getToken("oauth2-client")`,
		`password: 'password123'`, `password = "Test1234!"`, `"password": "Contraseña"`,
		`'password' => 'required|min:8'`, `password: '#password-input'`, `existingSecret: postgres-login-01`,
		`TOKEN_EXPIRES=2030-01-01T00:00:00Z`, `token: 0xHEX`, `AUTH_COMMIT=HEX`, `password VARCHAR(255)`,
		`fix auth HEX`,
		`secret x509v3Extension`, `mysql -h db -P3306x -p shop2db`, `mysql x | tar -pxvf2.tar`, `the key: HEX`,
		`SecretKey: []byte{0xD9, 0x0C}`, `append(env, "PWD="+tmp2dir)`, `{"PWD", "OLDPWD"}`,
		`auth := e2e.StartServer2(t,`, `let authToken=useX509?authToken:0`, `{apiKey:apiKey??null,baseURL:m.baseUrl}`,
		`this.apiKey=(_a2=o.apiKey)!==null`, `e.ENV_SECRET=ENV_SECRET;e.ENV_KEY=k2`,
		`authkey = AuthenticationString(authkey)`, `METADATA_TOKEN = "x-aws-ec2-metadata-token"`,
		`(x as Partial<WorkSecret>).sessions_token2`,
		`const SECRET = /\b(?:sk|ghp)_[a-z0-9]+/`, `scheme://[user:passwd@]host`, `{authorization,promptForUrl2:s=>s}`,
		`SIOCSLIFTOKEN = -0x7f879679`, `password = argv[2]`, `password = cfg.DB.Pw1`, `password = m.group(1)`,
		`password = b64decode(`, `password = self._config.value2`, `password=pw`, `password=pw1234,`,
		`password = args.password`, `connect(password=db_password2)`, `password: string;`,
		`password = os.environ["DB_PASSWORD"]`, `password = getpass()`, `secret = sha256.Sum256(data)`,
		`token = base64EncodedToken`, `secret := pkcs8Key[:32]`, `password: req.body.password2,`,
		`apiKey: process.env.S3_API_KEY`, `password: &v1.SecretRef{`, `PASSWORD=$DB_PASSWORD`,
		`PASSWORD=${DB_PASSWORD:-x}`, `token: ${{ secrets.GITHUB_TOKEN }}`, `TOKEN=$(cat /run/t0ken)`,
		`password: "{{ vault_password_2 }}"`, `password = "%(db_pw)s"`, `API_KEY=<your key>`,
		`API_KEY=your-api-key-here`, `API_KEY=xxxxxxxxxxxxxxxx`, `password: "********"`,
		`password: "Enter at least 8 characters"`, `"password": "パスワードを入力"`, `if password == other1234 {`,
		`--- PASS: TestParse2/x509 (0.00s)`, `PWD=/home/me/src2`, `POSTGRES_PASSWORD: postgres`,
		`password_hash = "RANDOM"`, `password: "$2b$12$RANDOM"`, `TOKEN_URL=https://id.test/oauth2/v1`,
		`public_key = "RANDOM"`, `PRIVATE_KEY=./certs/dev2.pem`, `cacheKey = "HEX"`, `"key": "UUID"`, `"token": "UUID"`,
		`nextPageToken: "RANDOM"`, `max_tokens: 1000000`, `commit HEX`, `"integrity": "sha512-RANDOMRANDOM=="`,
		`"js-tokens": "^4.0.0"`, `"registry-auth-token": "^5.0.2-beta.1"`,
		`"@aws-sdk/client-secret": "3.1000.10"`, `checksum = "HEX"`, `example.org/token v1.2.3 h1:RANDOM=`,
		`postgres://user:password@localhost`, `postgres://postgres:postgres@db`, `postgres://me:${PW}@db`,
		`http://host:8080?to=a@b`, `Authorization: Bearer $TOKEN`, `Authorization: Bearer YOUR_ACCESS_TOKEN`,
		`the bearer authentication scheme`, `docker run -u 1000:1000`, `sk-learn-is-a-library-for-machine-learning`,
		`ghp_` + strings.Repeat("x", 36), `src/auth/token:12:parse2(RANDOM)`,
	} {
		checkMarked(t, s, fill.Replace(marked))
	}
}

func TestValuesApartFromTheirNames(t *testing.T) {
	s, fill := newScanner(t, scan.Config{}), strings.NewReplacer("RANDOM", randomText(seeded(), 24))
	for _, marked := range []string{
		"db:\n  password:\n    «RANDOM»\n", "password: >-\n  «RANDOM» # note\n", "{\"apiKey\":\n\"«RANDOM»\",\n",
		"const apiKey =\n  '«RANDOM»';\n", "SECRET_KEY = (\n    \"«RANDOM»\"\n)", "+  password: |\n+    «RANDOM»\n",
		"- name: DB_PASSWORD\n  value: «RANDOM»\n", "\"name\": \"API_KEY\",\n\"value\": \"«RANDOM»\"\n",
		`{"name":"DB_PASSWORD","value":"«RANDOM»"}`, `<add key="ApiKey" value="«RANDOM»"/>`,
		"- name: API_KEY # live\n  value: «RANDOM»\n", "a.yml:2:- name: API_KEY\na.yml-3-  value: «RANDOM»\n",
		"  2\tname: API_KEY\n  3\tvalue: «RANDOM»\n", `"a:\n  password:\n    «RANDOM»\n"`,
		`"- name: API_KEY\n  value: «RANDOM»\n"`, "\ufeffpassword: # live\n  «RANDOM»\n", "token:\u00a0«RANDOM»",
		"Password:\n«RANDOM»\n", "password:\n\n  «RANDOM»\n",
		"- name: DB_PASSWORD\n  type: text\n  value: «hunter22»\n",

		"password:\n  type: string\n", "secret:\n  RANDOM: 1\n", "secret:\n  RANDOM:\n",
		"if password:\n    x509v3Tls12\n", "PASSWORD=\nRANDOM\n",
		"\"password\":\n\"RANDOM\": 1\n", "secret =\n  derive(RANDOM)\n",
		"- name: DB_PASSWORD\n  valueFrom: RANDOM\n", "- name: BUILD\n  value: RANDOM\n",
		"- name: API_KEY\n- name: B\n  value: RANDOM\n",
	} {
		for _, lineBreak := range []string{"\n", "\r\n"} {
			marked := strings.ReplaceAll(fill.Replace(marked), "\n", lineBreak)
			checkMarked(t, s, marked)
			checkChunkings(t, s, strings.NewReplacer("«", "", "»", "").Replace(marked))
		}
	}
}

// Generators of passwords use every sign, so some of their output looks like code or words.
func TestGeneratedPasswordsAreFound(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!@#$%^&*-_+.?"
	s, r := newScanner(t, scan.Config{}), seeded()
	for _, form := range []string{"DB_PASSWORD=%s", `"password": "%s"`, "password: %s", "password=%s"} {
		const rounds = 2000
		var missed []string
		for range rounds {
			password := make([]byte, 12+r.IntN(13))
			for i := range password {
				password[i] = alphabet[r.IntN(len(alphabet))]
			}
			text := fmt.Sprintf(form, password)
			_, findings := redact(t, s, text)
			if len(findings) == 0 || findings[0].End-findings[0].Start < len(password)-2 {
				missed = append(missed, text)
			}
		}
		if len(missed)*100 > rounds {
			t.Errorf("missed %d of %d: %q", len(missed), rounds, missed[:20])
		}
	}
}

func TestFieldsAreJudgedByName(t *testing.T) {
	s, value := newScanner(t, scan.Config{}), randomText(seeded(), 20)
	for _, c := range []struct {
		name, before string
		found        bool
	}{
		{"password", "", true}, {"X-Api-Key", "", true}, {"Authorization", "Token ", true},
		{"id", "", false}, {"secret", "it is ", false},
	} {
		admitted, err := s.Admit(scan.Input{Text: c.before + value, Name: c.name})
		if err != nil || slices.Equal(values(admitted.Scanned, admitted.Findings), []string{value}) != c.found {
			t.Errorf("%s: got %q, %v; want found: %v", c.name, admitted.Redacted(), err, c.found)
		}
		if again, _ := s.Admit(scan.Input{Text: admitted.Redacted(), Name: c.name}); len(again.Findings) > 0 {
			t.Errorf("%s: %q has findings", c.name, again.Scanned)
		}
	}
}

func TestPersonalData(t *testing.T) {
	r := seeded()
	card, iban := scantest.New(r, "payment-card").Value, scantest.New(r, "iban").Value
	inFours := func(number string) string {
		return strings.TrimSpace(regexp.MustCompile(`.{4}`).ReplaceAllString(number, "$0 "))
	}
	offByOne := func(number string) string {
		return number[:len(number)-1] + string('0'+(number[len(number)-1]-'0'+1)%10)
	}
	s := newScanner(t, scan.Config{Sets: []string{"personal"}})
	for _, marked := range []string{
		"write to «a.b+c@mail.test».", `to:\n«a@mail.test»`, "git@host.test:me/x icon@2x.png pkg@1.2.3",
		"«" + inFours(card) + "» 12/30", offByOne(card), "0." + card, card + "ab",
		"«" + inFours(iban) + "» BIC X", offByOne(iban),
		"«234-56-7890»", "000-12-3456 666-12-3456 900-12-3456 234-00-7890 234-56-0000 1234-56-7890 2026-12-25",
		"«+1 (202) 555-0143» or «202-555-0143» or «+442079460123»",
		"+12 34\n+1700000000\n+3.14159265358 10.200.100.1000",
	} {
		for _, space := range []string{" ", "\u00a0", "\u202f"} {
			checkMarked(t, s, strings.ReplaceAll(marked, " ", space))
		}
	}
}

func TestExampleSet(t *testing.T) {
	s := newScanner(t, scan.Config{Sets: []string{"example"}})
	got, findings := redact(t, s, "ann@example.com, bob@example.com.test, eve@mail.test")
	if _, denied := scan.Denied(findings); denied || got != "[EMAIL], bob@example.com.test, eve@mail.test" {
		t.Errorf("got %q, denied %v", got, denied)
	}
	_, findings = redact(t, s, "ann@example.com 000-00-0000")
	if f, denied := scan.Denied(findings); !denied || f.Detector != "example-ssn" {
		t.Errorf("got %v, want a denial by example-ssn", findings)
	}
}

func TestPlaceholdersDependOnValueAndKey(t *testing.T) {
	token := scantest.Token("github-token")
	s := newScanner(t, scan.Config{})
	placeholder, _ := redact(t, s, token)
	if !regexp.MustCompile(`^\[SECRET:github-token:[0-9a-f]{6}\]$`).MatchString(placeholder) {
		t.Fatalf("got %q", placeholder)
	}
	if got, _ := redact(t, s.WithKnown([]string{token}), "TOKEN="+token); got != "TOKEN="+placeholder {
		t.Errorf("assigned and known: got %q, want %s", got, placeholder)
	}
	if got, _ := redact(t, s, token+"0"); got == placeholder {
		t.Error("another value has the same placeholder")
	}
	if got, _ := redact(t, newScanner(t, scan.Config{Key: []byte("other")}), token); got == placeholder {
		t.Error("another key gives the same placeholder")
	}
	want := []scan.Placeholder{{Start: 2, End: 2 + len(placeholder), Text: placeholder}}
	got := s.Placeholders("a " + placeholder + " [SECRET:x:12] [SECRET::123456] [EMAIL] [SECRET:")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	checkMarked(t, s, "[SECRET:«"+scantest.Token("npm-token")+"»:3fa9c1]")
}

func TestUsersDetectors(t *testing.T) {
	s := newScanner(t, scan.Config{Detectors: []scan.Detector{
		{ID: "ticket", Pattern: `TKT-\d{4}`, Placeholder: "[TICKET]"},
		{ID: "pin", Pattern: `^pin (?P<value>\d+)$`},
		{ID: "shouting", Pattern: `\b[A-Z]{6}\b`},
		{ID: "memo", Pattern: `(?s)<memo>.*?</memo>`, Outcome: scan.Deny},
	}})
	checkMarked(t, s, "\ufeffpin «12»\r\npin «34»\nspin 56 «TKT-1234» [TICKET] «ABCDEF»")
	_, findings := redact(t, s, "<memo>\n"+scantest.Token("npm-token")+"\n</memo>")
	if len(findings) != 1 || findings[0].Detector != "memo" || findings[0].Outcome != scan.Deny {
		t.Errorf("got %v, want one denial by memo", findings)
	}
}

func TestFaultyDetectorsNameTheField(t *testing.T) {
	for d, key := range map[scan.Detector]string{
		{ID: "a b", Pattern: "x"}:                     "id",
		{Pattern: "x"}:                                "id",
		{ID: "a", Pattern: "("}:                       "pattern",
		{ID: "a", Pattern: "x*"}:                      "pattern",
		{ID: "a", Pattern: "x", Outcome: "block"}:     "outcome",
		{ID: "a", Pattern: "x", Placeholder: "TOKEN"}: "placeholder",
	} {
		_, err := scan.New(scan.Config{Key: []byte("k"), Detectors: []scan.Detector{d}})
		if fault, ok := errors.AsType[*scan.FieldError](err); !ok || fault.Key != key || d.Check() == nil {
			t.Errorf("%+v: got %v, want a fault in %s", d, err, key)
		}
	}
	key := []byte("k")
	configs := []scan.Config{{}, {Key: key, Sets: []string{"secret"}}, {Key: key, AllowPatterns: []string{"("}}}
	for _, c := range configs {
		if _, err := scan.New(c); err == nil {
			t.Errorf("New(%+v) succeeded", c)
		}
	}
}

func TestAllowListsAndDisable(t *testing.T) {
	github := "ghs_12345_" + scantest.Token("jwt")
	npm, stripe, aws := scantest.Token("npm-token"), scantest.Token("stripe-key"), scantest.Token("aws-access-key")
	s := newScanner(t, scan.Config{
		Disable:       []string{"npm-token", "git.discard"},
		AllowValues:   []string{github},
		AllowPatterns: []string{`[sr]k|[sr]k_\w+`, `A.IA`},
	})
	checkMarked(t, s.WithKnown([]string{github}), "TOKEN="+github+" "+npm+" "+stripe+" «"+aws+"»")
}

func TestDenseTextIsScanned(t *testing.T) {
	s := newScanner(t, scan.Config{Sets: scan.Sets()})
	for _, unit := range denseUnits(seeded()) {
		if _, err := s.Scan(strings.Repeat(unit, 100_000/len(unit))); err != nil {
			t.Errorf("%q repeated: %v", unit, err)
		}
	}
}

func denseUnits(r *rand.Rand) []string {
	return []string{
		"key=value;", "password=", "password:", "token", `secret="`, "api_key=a ", "ghp_", "sk-", "AKIA", "xoxb-",
		"eyJ", "://a:", "Bearer ", "password secret token api_key AKIA ghp_ sk- xoxb- -----BEGIN ",
		"-----BEGIN PRIVATE" + " KEY-----\n", "-----END PRIVATE" + " KEY-----", "token ", "pw,", "id,token\n",
		"password\n", "name: token\n", "password:\n", "data:\n", "a@", " -p abcdef", ":*:",
		"<password>", "[SECRET:", "password=" + randomText(r, 12) + ";", scantest.New(r, "aws-access-key").Value + " ",
	}
}

func TestListOfCuesIsWalkedOnce(t *testing.T) {
	// Each line is a value for all the lines above it.
	line := randomText(seeded(), 30) + "_password\n"
	findings, err := newScanner(t, scan.Config{}).Scan(strings.Repeat(line, 5000))
	if len(findings) != 4999 || err != nil {
		t.Errorf("got %d findings, %v, want all lines but the first", len(findings), err)
	}
}

func TestSpentBudgetFailsClosed(t *testing.T) {
	// Each start of a JWT is read to the end of the text in search of its first dot.
	admitted, findings, err := newScanner(t, scan.Config{}).Redact(strings.Repeat("eyJ-", 50_000))
	if !errors.Is(err, scan.ErrBudget) || admitted != "" || findings != nil {
		t.Errorf("got %d bytes, %d findings, error %v; want only ErrBudget", len(admitted), len(findings), err)
	}
}

func TestConcurrentFirstUse(t *testing.T) {
	known := randomText(seeded(), 20)
	s := newScanner(t, scan.Config{}).WithKnown([]string{known})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if findings, err := s.Scan(known + " " + scantest.Token("slack-token")); len(findings) != 2 || err != nil {
				t.Errorf("got %v, %v; want two findings", findings, err)
			}
		})
	}
	wg.Wait()
}
