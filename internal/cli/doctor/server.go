package doctor

import (
	"fmt"
	"time"

	"picket/internal/agent"

	"picket/internal/policy"
	"picket/internal/serve/server"
)

// checkServer tries the server, if the policy has one.
func checkServer(settings policy.Server) []Check {
	if settings.Listen == "" {
		return nil
	}
	end, err := server.Probe(settings)
	if err != nil {
		return []Check{agent.Failed("server", err)}
	}
	detail := fmt.Sprintf("https://%s is ready, with a certificate until %s",
		settings.Listen, end.Format(time.DateOnly))
	return []Check{{Name: "server", Status: OK, Detail: detail}}
}
