package policy_test

import _ "picket/internal/agent/all" // registers the agents' files
