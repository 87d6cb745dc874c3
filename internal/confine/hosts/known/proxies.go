package known

import (
	"net"
	"net/url"
	"slices"
	"strings"
)

// readProxies notes those of git, curl and wget. One on this machine would otherwise be an open way out.
func (s *Settings) readProxies() {
	u := s.user
	for _, file := range []string{
		u.path("GIT_CONFIG_GLOBAL", u.inHome(".gitconfig")), u.inConfig("git/config"), "/etc/gitconfig",
		u.inHome(".curlrc"), u.inConfig("curlrc"), u.inHome(".wgetrc"),
	} {
		// Line by line, since git can have one for each site.
		for line := range strings.Lines(u.read(file)) {
			if !strings.Contains(strings.ToLower(line), "proxy") {
				continue
			}
			setting := parseINI(strings.ToLower, line)
			for _, key := range []string{"proxy", "http_proxy", "https_proxy"} {
				address, _, _ := strings.Cut(setting[key], " ") // a comment may follow
				s.addProxy(unquote(address))
			}
		}
	}
}

func (s *Settings) addProxy(address string) {
	if slices.Contains([]string{"", "false", "null"}, address) {
		return
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	proxy, err := url.Parse(address)
	if err != nil || proxy.Hostname() == "" {
		return
	}
	if strings.HasPrefix(proxy.Scheme, "socks") && proxy.Port() == "" {
		proxy.Host = net.JoinHostPort(proxy.Hostname(), "1080")
	}
	s.Proxies = append(s.Proxies, proxy)
}
