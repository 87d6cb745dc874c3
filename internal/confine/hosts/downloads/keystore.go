package downloads

import (
	"crypto/sha1"
	"encoding/binary"
	"strconv"
	"strings"

	"picket/internal/base/disk"
)

// storePassword is Java's usual one. It guards only a checksum.
const storePassword = "changeit"

func keyStoreOptions(path string) string {
	const option = "-Djavax.net.ssl.trustStore"
	return option + "=" + path + " " + option + "Type=JKS " + option + "Password=" + storePassword
}

// keyStoreFor returns Java's roots and the authority. If those are encrypted, the bundle stands in for them.
func keyStoreFor(javaRoots string, authority, bundle []byte) []byte {
	certificates := certificatesInStore(javaRoots)
	if certificates != nil {
		return encodeJKS(append(certificates, authority))
	}
	return encodeJKS(decodePEM(bundle))
}

// certificatesInStore finds the certificates by their first bytes. JKS and Java's own PKCS #12 keep them in the clear.
func certificatesInStore(path string) (certificates [][]byte) {
	const (
		sequence = "\x30\x82" // whose length follows in two bytes
		header   = 4
		version3 = "\xa0\x03\x02\x01\x02" // inside two sequences
	)
	store, _ := disk.ReadRegular(path, maxRootsBytes) // then Java has no roots either
	for {
		at := strings.Index(store, version3)
		if at < 0 {
			return certificates
		}
		start := at - 2*header
		if start >= 0 && strings.HasPrefix(store[start:], sequence) {
			end := start + header + int(binary.BigEndian.Uint16([]byte(store[start+len(sequence):start+header])))
			certificates = append(certificates, []byte(store[start:min(end, len(store))]))
		}
		store = store[at+len(version3):]
	}
}

func encodeJKS(certificates [][]byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	withText := func(store []byte, text string) []byte {
		return append(order.AppendUint16(store, uint16(len(text))), text...)
	}
	const usualEntryBytes = 1500
	store := make([]byte, 0, len(certificates)*usualEntryBytes)
	for _, number := range []uint32{magic, version, uint32(len(certificates))} {
		store = order.AppendUint32(store, number)
	}
	for i, der := range certificates {
		store = withText(order.AppendUint32(store, trustedCertificate), strconv.Itoa(i))
		store = withText(order.AppendUint64(store, 0), "X.509") // after the time of its making
		store = append(order.AppendUint32(store, uint32(len(der))), der...)
	}
	checksum := sha1.New()
	for _, letter := range []byte(storePassword) {
		checksum.Write([]byte{0, letter})
	}
	checksum.Write([]byte("Mighty Aphrodite")) // the format's own salt
	checksum.Write(store)
	return checksum.Sum(store)
}
