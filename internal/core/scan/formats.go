package scan

import (
	"encoding/base64"
	"regexp"
	"strings"
)

const (
	alnum     = `[A-Za-z0-9]`
	upperNum  = `[A-Z0-9]`
	hexDigit  = `[0-9a-fA-F]`
	urlSafe   = `[\w-]`
	base64Std = `[A-Za-z0-9+/]`
	padding   = `={0,2}`
	uuid      = hexDigit + `{8}(?:-` + hexDigit + `{4}){3}-` + hexDigit + `{12}`
	dotted    = `(?:\.` + urlSafe + `+)`
)

// credentialFormats lists the credentials that can be told by their own text.
// Lengths are lower bounds wherever the prefix is distinctive, since issuers
// lengthen their tokens and a finding must not stop short of the end.
func credentialFormats() []*builtin {
	return []*builtin{
		// Clouds and hosting
		loose("aws-access-key", "AKIA ASIA ABIA ACCA", upperNum+`{16}`),
		format("aws-bedrock-key", "ABSKQmVkcm9ja0FQSUtleS bedrock-api-key-", base64Std+`{40,}`+padding),
		format("aws-session-token", "IQoJb3JpZ2lu FwoGZXIvYXdz FQoGZXIvYXdz", base64Std+`{60,}`+padding),
		format("google-api-key", "AIza", urlSafe+`{35,}`),
		loose("google-api-key", "AQ.", urlSafe+`{40,}`),
		format("google-oauth-secret", "GOCSPX-", urlSafe+`{24,}`),
		format("google-access-token", "ya29.", `(?:[a-z]\.)?`+urlSafe+`{30,}`+dotted+`*`),
		loose("google-refresh-token", "1//0", urlSafe+`{40,}`),
		labelled("azure-storage-key", "AccountKey= SharedAccessKey=", base64Std+`{40,}`+padding),
		infixed("azure-client-secret", "Q~", 4, `[\w~.-]{3}[0-9]Q~[\w~.-]{31,}`),
		infixed("azure-service-key", "JQQJ99", 52, alnum+`{52}JQQJ99`+alnum+`{18,}`+padding),
		loose("alibaba-access-key", "LTAI", alnum+`{16,20}`),
		loose("tencent-secret-id", "AKID", alnum+`{32}`),
		format("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", hexDigit+`{64,}`),
		format("cloudflare-token", "cfk_ cfut_ cfat_", alnum+`{40,}`),
		format("heroku-token", "HRKU-", urlSafe+`{36,}`),
		format("vercel-token", "vcp_ vci_ vca_ vcr_ vck_", alnum+`{24,}`),
		format("netlify-token", "nfp_ nfc_ nfo_ nfu_ nfb_", alnum+`{36,}`),
		format("fly-token", "fm1r_ fm1a_ fm2_", base64Std+`{80,}`+padding),
		format("fly-token", "fo1_", urlSafe+`{43,}`),
		loose("render-key", "rnd_", alnum+`{28,}`),
		format("openshift-token", "sha256~", urlSafe+`{43}`),
		format("tailscale-key", "tskey-", `[a-z]+-`+alnum+`{8,}-`+alnum+`{20,}`),

		// Data stores and secret managers
		format("supabase-token", "sbp_", `(?:oauth_|v0_)?`+hexDigit+`{40,}`),
		format("supabase-secret-key", "sb_secret_", urlSafe+`{30,}`),
		format("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", urlSafe+`{32,}`),
		loose("neon-key", "napi_", alnum+`{48,}`),
		format("databricks-token", "dapi", hexDigit+`{32}(?:-[0-9])?`),
		format("pinecone-key", "pcsk_", alnum+`{4,}_`+alnum+`{40,}`),
		loose("vault-token", "hvs. hvb. hvr.", urlSafe+`{24,}`),
		infixed("terraform-token", ".atlasv1.", 14, alnum+`{14}\.atlasv1\.`+urlSafe+`{60,}`),
		format("pulumi-token", "pul-", hexDigit+`{40,}`),
		format("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.",
			`(?:[a-z0-9_-]{2,35}\.)?`+alnum+`{40,}`),
		format("onepassword-token", "ops_eyJ", `[\w+/-]{100,}`+padding),
		format("age-secret-key", "AGE-SECRET-KEY-1 AGE-SECRET-KEY-PQ-1", upperNum+`{58,}`),

		// Source hosts and CI
		format("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", alnum+`{36,}`),
		format("github-token", "ghs_", `[0-9]+_eyJ`+urlSafe+`+`+dotted+`{2}`),
		format("github-token", "github_pat_", `\w{60,}`),
		format("gitlab-token",
			"glpat- gldt- glrt- glrtr- glcbt- glptt- glft- glimt- glagent- gloas- glsoat- glffct- glwt-",
			urlSafe+`{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9}|\.[0-9a-z]{9})?`),
		format("gitlab-token", "GR1348941", urlSafe+`{20,}`),
		format("bitbucket-app-password", "ATBB", alnum+`{32,}`),
		format("atlassian-token", "ATATT3 ATCTT3", `[\w=-]{100,}`),
		format("sourcegraph-token", "sgp_", `(?:local_|`+hexDigit+`{16}_)?`+hexDigit+`{40,}`),
		format("circleci-token", "CCIPAT_ CCIPRJ_", alnum+`{20,}_`+hexDigit+`{40,}`),
		format("buildkite-token", "bkua_ bkaa_ bkct_", alnum+`{40,}`),
		format("sonar-token", "squ_ sqp_ sqa_", hexDigit+`{40,}`),

		// Model providers
		format("anthropic-key", "sk-ant-", `[a-z]{3,8}[0-9]{2}-`+urlSafe+`{32,}`),
		format("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", urlSafe+`{40,}`),
		format("openai-key", "sk-", alnum+`{20}T3BlbkFJ`+alnum+`{20,}`),
		format("openrouter-key", "sk-or-v1-", hexDigit+`{64,}`),
		loose("sk-api-key", "sk-", urlSafe+`{30,}`), // DeepSeek, Moonshot, Qwen and many gateways
		format("groq-key", "gsk_", alnum+`{48,}`),
		format("xai-key", "xai-", alnum+`{70,}`),
		format("perplexity-key", "pplx-", alnum+`{48,}`),
		loose("huggingface-token", "hf_ api_org_", alnum+`{34,}`),
		loose("replicate-token", "r8_", alnum+`{37,}`),
		format("cerebras-key", "csk-", alnum+`{48,}`),
		loose("fireworks-key", "fw_", alnum+`{22,}`),
		format("together-key", "tgp_v1_", urlSafe+`{43,}`),
		format("nvidia-key", "nvapi-", urlSafe+`{60,}`),
		format("langsmith-key", "lsv2_pt_ lsv2_sk_", hexDigit+`{32}_`+hexDigit+`{10,}`),
		format("wandb-key", "wandb_v1_", `\w{70,}`),
		format("tavily-key", "tvly-", `(?:dev-|prod-)?`+alnum+`{32,}`),
		format("elevenlabs-key", "sk_", hexDigit+`{48,}`),

		// Package registries
		format("npm-token", "npm_", alnum+`{36,}`),
		format("pypi-token", "pypi-AgE", urlSafe+`{50,}`),
		format("rubygems-key", "rubygems_", hexDigit+`{48,}`),
		loose("crates-token", "cio", alnum+`{32}`),
		format("nuget-key", "oy2", `[a-z0-9]{43}`),
		format("docker-token", "dckr_pat_ dckr_oat_", urlSafe+`{27,}`),
		format("jfrog-token", "AKCp cmVmdGtu", alnum+`{56,}`),
		format("clojars-token", "CLOJARS_", hexDigit+`{60,}`),

		// Chat, mail and work tools
		format("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xoxe.xoxb- xoxe.xoxp- xapp-",
			`[0-9]+-[A-Za-z0-9-]{20,}`),
		labelled("slack-webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/",
			`T`+upperNum+`+/[A-Za-z0-9/]{24,}`),
		labelled("discord-webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/",
			`[0-9]{17,}/`+urlSafe+`{60,}`),
		infixed("discord-bot-token", ".G", 28, `[MNO]`+alnum+`{23,27}\.G`+urlSafe+`{5}\.`+urlSafe+`{27,}`),
		labelled("teams-webhook", "webhook.office.com/webhookb2/", `[\w@/-]{100,}`),
		infixed("telegram-bot-token", ":AA", 13, `(?:bot)?([0-9]{8,10}:AA`+urlSafe+`{32,})`),
		loose("twilio-key", "SK", `[0-9a-f]{32}`),
		format("sendgrid-key", "SG.", urlSafe+`{22}\.`+urlSafe+`{43,}`),
		infixed("mailchimp-key", "-us", 32, `[0-9a-f]{32}-us[0-9]{1,2}`),
		format("brevo-key", "xkeysib- xsmtpsib-", hexDigit+`{64}-`+alnum+`{16,}`),
		loose("resend-key", "re_", alnum+`{8}_`+alnum+`{24,}`),
		format("notion-token", "ntn_", alnum+`{46,}`),
		format("linear-key", "lin_api_ lin_oauth_", alnum+`{40,}`),
		format("figma-token", "figd_", urlSafe+`{40,}`),
		format("airtable-token", "pat", alnum+`{14}\.`+hexDigit+`{64,}`),
		format("hubspot-token", "pat-na1- pat-na2- pat-eu1-", uuid),
		format("postman-key", "PMAK-", hexDigit+`{24}-`+hexDigit+`{34,}`),
		format("mapbox-secret-token", "sk.eyJ", urlSafe+`{20,}`+dotted),

		// Monitoring
		format("sentry-token", "sntrys_ sntryu_ sntrya_", `[\w+/=]{60,}`),
		format("grafana-token", "glsa_", alnum+`{32}_`+hexDigit+`{8}`),
		format("grafana-token", "glc_eyJ", base64Std+`{32,}`+padding),
		format("newrelic-key", "NRAK- NRII- NRAA-", urlSafe+`{27,}`),
		format("dynatrace-token", "dt0c01. dt0s01.", upperNum+`{24}\.`+upperNum+`{64,}`),
		format("posthog-key", "phx_", alnum+`{40,}`),

		// Payments and shops
		format("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", alnum+`{20,}`),
		format("stripe-webhook-secret", "whsec_", base64Std+`{32,}`+padding),
		format("square-token", "sq0atp- sq0csp-", urlSafe+`{22,}`),
		format("braintree-token", "access_token$production$ access_token$sandbox$", `[a-z0-9]{16}\$`+hexDigit+`{32}`),
		format("paddle-key", "pdl_live_apikey_ pdl_sdbx_apikey_", `\w{50,}`),
		format("plaid-token", "access-production- access-development- access-sandbox-", uuid),
		format("shopify-token", "shpat_ shpca_ shppa_ shpss_", hexDigit+`{32,}`),

		// No one issuer. A token that was cut before its signature still holds its claims.
		format("jwt", "eyJ", urlSafe+`{10,}\.(?:eyJ|ewo)`+urlSafe+`{5,}`+dotted+`?`),
		format("base64-private-key", encodedKeyMarkers(), base64Std+`{60,}`+padding),
	}
}

// encodedKeyMarkers returns how private keys start once more encoded in base64,
// as in a kubeconfig or a Kubernetes secret.
func encodedKeyMarkers() string {
	var markers []string
	for _, kind := range []string{"", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED ", "PGP "} {
		marker := "-----BEGIN " + kind + armourLabel
		markers = append(markers, base64.StdEncoding.EncodeToString([]byte(marker[:len(marker)/3*3])))
	}
	return strings.Join(markers, " ")
}

// format describes a credential that is one of some prefixes, given with spaces
// between them, and then a body.
func format(id, prefixes, body string) *builtin {
	keywords := strings.Fields(prefixes)
	b := infixed(id, "", 0, `(?:`+strings.ReplaceAll(regexp.QuoteMeta(prefixes), " ", "|")+`)`+body)
	b.keywords = keywords
	// A prefix such as ghp_ is distinctive even with text glued before it.
	b.midWord = len(keywords[0]) >= 4 && strings.ContainsAny(keywords[0], "_-") && !strings.HasPrefix(keywords[0], "sk")
	return b
}

// loose is format for a prefix that ordinary text has too. The match must be a
// whole word and must not read as words.
func loose(id, prefixes, body string) *builtin {
	b := format(id, prefixes, body)
	b.midWord = false
	b.rank = rankLooseFormat
	b.judge = func(text string, value span) (span, bool) {
		token := value.of(text)
		t := textureOf(token)
		hasManyWords := t.words >= 3 && t.scraps < t.words
		isWords := hasManyWords && t.wordBytes >= 3*t.scrapBytes && count(token, isLower) > 0
		return value, !isAlnum(byteAt(text, value.end)) && !isFiller(token) && !isWords
	}
	return b
}

// labelled is format for a prefix that is no part of the value.
func labelled(id, labels, body string) *builtin { return format(id, labels, `(`+body+`)`) }

// infixed describes a credential whose keyword comes up to lead bytes after its start.
func infixed(id, keyword string, lead int, pattern string) *builtin {
	return &builtin{
		identity: identity{id: id, rank: rankFormat},
		set:      secretsSet,
		keywords: []string{keyword},
		lead:     lead,
		pattern:  pattern,
		judge:    judgeValue(func(token string) bool { return !isFiller(token) }),
	}
}
