package wire

import (
	"net"
	"net/http"
	"time"
)

// NewTransport returns a transport for many concurrent calls to one server.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 1024,
		// Below the server's, so that no write goes down a connection that is being closed.
		IdleConnTimeout:    time.Minute,
		DisableCompression: true,
		ReadBufferSize:     32 << 10,
	}
}
