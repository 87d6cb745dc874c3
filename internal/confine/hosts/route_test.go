package hosts

import (
	"errors"
	"net/netip"
	"testing"

	"picket/internal/confine/profile"
)

func TestSomeAddressesAreOutOfReachWhateverWasAllowed(t *testing.T) {
	filter := &profile.Filter{Barred: []int{7001}, Judged: []int{2375}}
	route := NewRoute(filter, map[string]string{"HTTPS_PROXY": "127.0.0.1:3128", "all_proxy": "socks5://192.0.2.8"})
	for address, isForbidden := range map[string]bool{
		"169.254.169.254:80":          true,
		"[::ffff:169.254.169.254]:80": true,
		"[fe80::1%eth0]:80":           true,
		"[fd00:ec2::254]:80":          true,
		"100.100.100.200:80":          true,
		"192.0.2.1:53":                true,
		"127.0.0.53:5355":             true,
		"127.0.0.2:7001":              true,
		"[::]:7001":                   true,
		"127.0.0.1:2375":              true,
		"[::1]:3128":                  true,
		"192.0.2.8:1080":              true,
		"10.1.2.3:443":                false,
		"127.0.0.1:5432":              false,
		"192.0.2.1:7001":              false,
		"192.0.2.1:3128":              false,
		"192.0.2.1:2375":              false,
	} {
		err := route.CheckHost(t.Context(), "name.example", netip.MustParseAddrPort(address))
		if errors.Is(err, ErrForbidden) != isForbidden {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
