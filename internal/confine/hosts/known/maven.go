package known

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"io"
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

type mavenRepository struct {
	ID       string `xml:"id"`
	URL      string `xml:"url"`
	MirrorOf string `xml:"mirrorOf"`
	Blocked  bool   `xml:"blocked"`
}

type mavenServer struct {
	ID       string `xml:"id"`
	Username string `xml:"username"`
	Password string `xml:"password"`
	Headers  []struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	} `xml:"configuration>httpHeaders>property"`
}

type mavenProxy struct {
	Host     string `xml:"host"`
	Port     string `xml:"port"`
	Username string `xml:"username"`
	Password string `xml:"password"`
}

// mavenFile is a settings.xml, or the POM from which every project inherits.
type mavenFile struct {
	Mirrors      []mavenRepository `xml:"mirrors>mirror"`
	Repositories []mavenRepository `xml:"repositories>repository"`
	InProfiles   []mavenRepository `xml:"profiles>profile>repositories>repository"`
	ForPlugins   []mavenRepository `xml:"profiles>profile>pluginRepositories>pluginRepository"`
	Servers      []mavenServer     `xml:"servers>server"`
	Proxies      []mavenProxy      `xml:"proxies>proxy"`
}

// parseMaven returns what it could read. Addresses are ASCII, so the file's encoding does not matter.
func parseMaven(text string) (file mavenFile) {
	if text == "" {
		return file
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "?")))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	_ = decoder.Decode(&file)
	return file
}

func (f mavenFile) repositories() []mavenRepository {
	all := slices.Concat(f.Mirrors, f.Repositories, f.InProfiles, f.ForPlugins)
	return slices.DeleteFunc(all, func(r mavenRepository) bool { return r.Blocked })
}

func (f mavenFile) mirrorsCentral() bool {
	return slices.ContainsFunc(f.Mirrors, func(mirror mavenRepository) bool {
		mirrored := strings.Split(strings.Join(strings.Fields(mirror.MirrorOf), ""), ",")
		covers := func(id string) bool { return id == "*" || id == "central" || id == "external:*" }
		return slices.ContainsFunc(mirrored, covers) && !slices.Contains(mirrored, "!central")
	})
}

func (s *Settings) readMaven() {
	value := func(text string) string {
		return expand(strings.TrimSpace(text), func(name string) string {
			return s.user.env[strings.TrimPrefix(name, "env.")]
		})
	}
	settings := parseMaven(s.user.read(s.user.inHome(".m2/settings.xml")))
	for _, repository := range settings.repositories() {
		index := s.add(Maven, value(repository.URL))
		for _, server := range settings.Servers {
			if value(server.ID) != value(repository.ID) {
				continue
			}
			index.setPassword(value(server.Username), value(server.Password))
			for _, header := range server.Headers {
				index.setHeader(value(header.Name), "", value(header.Value))
			}
		}
	}
	for _, proxy := range settings.Proxies {
		address := url.URL{Scheme: "http", Host: net.JoinHostPort(value(proxy.Host), cmp.Or(value(proxy.Port), "8080"))}
		if proxy.Username != "" {
			address.User = url.UserPassword(value(proxy.Username), value(proxy.Password))
		}
		s.addProxy(address.String())
	}
	if settings.mirrorsCentral() {
		s.replaced = append(s.replaced, "mvn")
	}
}

// askMaven reads the installation's own files, since Java takes seconds to say the same.
func askMaven(c *client) []string {
	root := c.user.path("MAVEN_HOME", c.user.installedIn(c.program))
	settings := parseMaven(c.user.read(filepath.Join(root, "conf/settings.xml")))
	repositories := settings.repositories()
	if !settings.mirrorsCentral() {
		repositories = append(repositories, parseMaven(c.user.superPOM(root)).repositories()...)
	}
	var addresses []string
	for _, repository := range repositories {
		addresses = append(addresses, repository.URL)
	}
	return addresses
}

func (u user) superPOM(root string) string {
	jars, _ := filepath.Glob(filepath.Join(root, "lib/maven-model-builder*.jar")) // the pattern is valid
	if len(jars) == 0 || !u.owns(jars[0]) {
		return ""
	}
	jar, err := zip.OpenReader(jars[0])
	if err != nil {
		return ""
	}
	defer jar.Close()
	text, _ := fs.ReadFile(jar, "org/apache/maven/model/pom-4.0.0.xml") // then it names nothing
	return string(text)
}

// JavaRoots returns the path of the key store that Maven and Gradle trust, or "" if there is no Java.
func (h *Hosts) JavaRoots() string {
	u := h.user
	store := ""
	for option := range strings.FieldsSeq(u.env["JAVA_TOOL_OPTIONS"] + " " + u.env["MAVEN_OPTS"]) {
		if path, ok := strings.CutPrefix(option, "-Djavax.net.ssl.trustStore="); ok {
			store = u.absolute(path)
		}
	}
	if store != "" {
		return store
	}
	if root := cmp.Or(u.path("JAVA_HOME"), u.installedIn(u.program("java"))); root != "" {
		return filepath.Join(root, "lib/security/cacerts")
	}
	return ""
}
