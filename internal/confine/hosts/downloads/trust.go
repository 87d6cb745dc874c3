package downloads

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"picket/internal/base/disk"
	"picket/internal/confine/hosts/known"
	"picket/internal/confine/plan"
)

const maxRootsBytes = 8 << 20

// systemBundles are where the distributions keep their roots.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// bundleVariables each replace the roots of some clients, and beat their settings files.
var bundleVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// javaVariables reach the build tools only. Java would announce JAVA_TOOL_OPTIONS at each start of any program.
var javaVariables = []string{"MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS"}

// trust is the user's own roots, and the files in which commands get them together with the session's authority.
type trust struct {
	authority *authority
	bundle    string
	nodeExtra string // short, since Node reads it at each start
	keyStore  string // empty if there is no Java
	// upstream returns the user's roots alone.
	upstream func() *x509.CertPool
}

// versionsOf changes when one of the files does.
func versionsOf(paths []string) (versions []string) {
	for _, path := range paths {
		var status unix.Stat_t
		_ = unix.Stat(path, &status) // a missing file has the zero version
		versions = append(versions, fmt.Sprint(path, status.Ino, status.Size, status.Ctim))
	}
	return versions
}

func (s *Session) trustFor(command *plan.Command, learnt *known.Hosts) (*trust, error) {
	if err := s.open(filepath.Join(command.Profile.IndexDir, "authorities")); err != nil {
		return nil, err
	}
	env := command.Env
	roots := learnt.Settings().Roots
	nodeRoots := env["NODE_EXTRA_CA_CERTS"]
	if nodeRoots != "" && !filepath.IsAbs(nodeRoots) {
		nodeRoots = filepath.Join(command.Dir, nodeRoots)
	}
	javaRoots := learnt.JavaRoots()
	folders := filepath.SplitList(env["SSL_CERT_DIR"])
	key := fmt.Sprint(versionsOf(slices.Concat(roots, systemBundles, folders, []string{nodeRoots, javaRoots})))
	if made := s.trusts[key]; made != nil {
		return made, nil
	}
	if i := slices.IndexFunc(systemBundles, disk.Exists); i >= 0 && !slices.Contains(roots, systemBundles[i]) {
		roots = append(slices.Clip(roots), systemBundles[i])
	}
	own := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.authority.der}))
	prefix := filepath.Join(s.folder.Name(), fmt.Sprint(len(s.trusts)))
	made := &trust{
		authority: s.authority,
		bundle:    prefix + "-roots.pem",
		nodeExtra: prefix + "-node.pem",
		upstream:  sync.OnceValue(func() *x509.CertPool { return poolOf(roots, folders, javaRoots) }),
	}
	files := map[string][]byte{
		made.bundle:    appendCertificates([]byte(own), roots...),
		made.nodeExtra: appendCertificates([]byte(own), nodeRoots),
	}
	if javaRoots != "" {
		made.keyStore = prefix + "-roots.jks"
		files[made.keyStore] = keyStoreFor(javaRoots, s.authority.der, files[made.bundle])
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
	}
	s.trusts[key] = made
	return made, nil
}

// appendCertificates takes nothing else from the files, since one may hold a key too.
func appendCertificates(bundle []byte, files ...string) []byte {
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	for _, file := range files {
		text, _ := disk.ReadRegular(file, maxRootsBytes) // its client could not read it either
		bundle = slices.Grow(bundle, len(text))
		for piece := range strings.SplitAfterSeq(text, end) {
			start := strings.Index(piece, begin)
			if start >= 0 && strings.HasSuffix(piece, end) {
				bundle = append(append(bundle, piece[start:]...), '\n')
			}
		}
	}
	return bundle
}

func decodePEM(bundle []byte) (certificates [][]byte) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		certificates = append(certificates, block.Bytes)
	}
	return certificates
}

func poolOf(files, folders []string, javaRoots string) *x509.CertPool {
	for _, folder := range folders {
		byHash, _ := filepath.Glob(filepath.Join(folder, "*.[0-9]")) // the names that OpenSSL looks for
		files = append(slices.Clip(files), byHash...)
	}
	pool := x509.NewCertPool()
	all := append(decodePEM(appendCertificates(nil, files...)), certificatesInStore(javaRoots)...)
	slices.SortFunc(all, bytes.Compare)
	for _, der := range slices.CompactFunc(all, bytes.Equal) { // most are in each place
		if certificate, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(certificate)
		}
	}
	return pool
}

// variables lead each client to the files.
func (t *trust) variables(env map[string]string, settings *known.Settings) map[string]string {
	variables := map[string]string{"NODE_EXTRA_CA_CERTS": t.nodeExtra}
	// npm drops its check for a new version when it ends. Halfway, that looks like a refusal of the authority.
	variables["npm_config_update_notifier"] = "false"
	names := slices.Clip(bundleVariables)
	if settings.NPMHasRoots {
		names = append(names, "npm_config_cafile", "NPM_CONFIG_CAFILE", "pnpm_config_cafile")
	}
	for _, name := range names {
		variables[name] = t.bundle
	}
	// The tools split their options at spaces, and no quoting suits them all.
	if t.keyStore != "" && !strings.Contains(t.keyStore, " ") {
		for _, name := range javaVariables {
			variables[name] = strings.TrimSpace(env[name] + " " + keyStoreOptions(t.keyStore))
		}
	}
	return variables
}
