package openshell

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"picket/internal/base/hint"
	"picket/internal/base/tomlfile"
	"picket/internal/policy"
)

const (
	// tokenType tells these tokens from a sandbox's own, which the same key signs.
	tokenType    = "openshell-ext+jwt"
	maxTokenLife = time.Hour
	leeway       = 30 * time.Second
)

// A caller is the gateway, or else the supervisor of one sandbox.
type caller struct {
	jwt.RegisteredClaims
	Kind    string `json:"caller_kind"`
	Sandbox string `json:"sandbox_id"`
}

// Validate adds to the library's checks.
func (c *caller) Validate() error {
	gateway := c.Kind == "gateway" && c.Sandbox == "" && c.Subject == c.Issuer
	supervisor := c.Kind == "supervisor" && c.Sandbox != "" && c.Subject == "spiffe://openshell/sandbox/"+c.Sandbox
	if !gateway && !supervisor {
		return errors.New("it is neither the gateway's nor a supervisor's")
	}
	if c.IssuedAt == nil || c.ExpiresAt == nil || c.ExpiresAt.Sub(c.IssuedAt.Time) > maxTokenLife {
		return errors.New("it does not end within an hour of its issue")
	}
	return nil
}

func audience(gateway *policy.OpenShell) string {
	return "urn:openshell:extension:middleware:" + gateway.Name
}

// CheckKey returns an error unless the gateway's public key can be read.
func CheckKey(gateway *policy.OpenShell) error {
	_, err := gatewayKey(gateway)
	return err
}

// gatewayKey reads the file each time, so that a new key holds at once.
func gatewayKey(gateway *policy.OpenShell) (ed25519.PublicKey, error) {
	data, err := tomlfile.Read(gateway.GatewayKeyFile)
	if err == nil {
		var key any
		if key, err = jwt.ParseEdPublicKeyFromPEM(bytes.TrimPrefix(data, []byte("\ufeff"))); err == nil {
			return key.(ed25519.PublicKey), nil
		}
		err = errors.New(gateway.GatewayKeyFile + " is not an Ed25519 public key in PEM")
	}
	return nil, hint.Errorf("cannot read the gateway's key: %w", err).
		With("gateway_key_file must be a copy of the gateway's public_key_path")
}

// authenticate returns an error that names what is wrong with the token, and holds none of it.
func authenticate(gateway *policy.OpenShell, header http.Header, now func() time.Time) (*caller, error) {
	text, isBearer := strings.CutPrefix(header.Get("Authorization"), "Bearer ")
	if !isBearer || len(header.Values("Authorization")) > 1 {
		return nil, errors.New("the call has no token of the gateway: set up [openshell.gateway.gateway_jwt]")
	}
	key, err := gatewayKey(gateway)
	if err != nil {
		return nil, err
	}
	from := &caller{}
	token, err := jwt.ParseWithClaims(text, from, func(*jwt.Token) (any, error) { return key, nil },
		jwt.WithValidMethods([]string{"EdDSA"}), jwt.WithIssuer("openshell-gateway:"+gateway.GatewayID),
		jwt.WithAudience(audience(gateway)),
		jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithLeeway(leeway), jwt.WithTimeFunc(now))
	switch {
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return nil, err
	case err != nil:
		return nil, errors.New("the token is not signed with the key in gateway_key_file")
	case token.Header["typ"] != tokenType:
		return nil, errors.New("the token is not of the type " + tokenType)
	}
	return from, nil
}
