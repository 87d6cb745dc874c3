package wire

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"strings"
	"time"

	"picket/internal/base/home"
)

const certificateName = "certificate.pem"

// CertificateFile lets an agent tell the wire from any other program that has taken its port.
func CertificateFile(dirs home.Dirs) string { return filepath.Join(Folder(dirs), certificateName) }

// IsCertificateFile reports whether a path is the [CertificateFile] of any state folder.
func IsCertificateFile(path string) bool {
	return strings.HasSuffix(path, "/"+home.Wire+"/"+certificateName)
}

func keyFile(dirs home.Dirs) string { return filepath.Join(Folder(dirs), "key.pem") }

// LoadCertificate returns the wire's certificate with its key.
func LoadCertificate(dirs home.Dirs) (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(CertificateFile(dirs), keyFile(dirs))
	return &certificate, err
}

// ensureCertificate makes one that is no authority: trusting it vouches for 127.0.0.1 and for nothing else.
func ensureCertificate(dirs home.Dirs) error {
	if _, err := LoadCertificate(dirs); err == nil {
		return nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Picket's wire"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().AddDate(-1, 0, 0),
		NotAfter:              time.Now().AddDate(50, 0, 0),
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := writePEM(keyFile(dirs), "PRIVATE KEY", encodedKey); err != nil {
		return err
	}
	return writePEM(CertificateFile(dirs), "CERTIFICATE", certificate)
}

func writePEM(path, kind string, content []byte) error {
	return home.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600)
}
