// Package openshelltest stands in for OpenShell's gateway and supervisors, on
// grpc-go and middleware.proto. Start with [NewGateway]. It follows OpenShell's
// published rules for a middleware, and fails the test where one is broken.
package openshelltest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"picket/internal/testkit/servertest"
)

// Table is the part of a server's policy that trusts a [Gateway].
const Table = "[openshell]\ngateway_id = 'test'\ngateway_key_file = 'gateway.pem'\n"

const issuer = "openshell-gateway:test"

// Gateway signs the tokens of callers.
type Gateway struct {
	Key ed25519.PrivateKey

	t    testing.TB
	site *servertest.Site
}

// NewGateway puts its public key where [Table] says.
func NewGateway(t testing.TB, site *servertest.Site) *Gateway {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.MarshalPKIXPublicKey(public)
	must(t, err)
	site.Write("gateway.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
	return &Gateway{Key: private, t: t, site: site}
}

// Draft is the unsigned token of a sandbox's supervisor, or of the gateway itself for "".
func Draft(sandbox string) (*jwt.Token, jwt.MapClaims) {
	now := time.Now().Unix()
	claims := jwt.MapClaims{
		"iss": issuer, "aud": "urn:openshell:extension:middleware:picket",
		"iat": now, "exp": now + 900, "jti": rand.Text(),
		"caller_kind": "gateway", "sub": issuer,
	}
	if sandbox != "" {
		claims["caller_kind"] = "supervisor"
		claims["sub"] = "spiffe://openshell/sandbox/" + sandbox
		claims["sandbox_id"] = sandbox
	}
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	token.Header["typ"] = "openshell-ext+jwt"
	return token, claims
}

// Token signs a [Draft] as it is.
func (g *Gateway) Token(sandbox string) string {
	token, _ := Draft(sandbox)
	text, err := token.SignedString(g.Key)
	must(g.t, err)
	return text
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
