package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/notify"
	"github.com/daybook/daybook/internal/row"
)

// maxResponseBytes bounds a response's headers, and how much of its body is read to keep the connection.
const maxResponseBytes = 64 << 10

func newClient(timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			ForceAttemptHTTP2:      true,
			DisableCompression:     true,
			MaxResponseHeaderBytes: maxResponseBytes,
			MaxIdleConnsPerHost:    16,
			IdleConnTimeout:        time.Minute,
		},
	}
}

// post makes one attempt. Its failure is logged and stored, so it is in our own
// words, with nothing of the URL or of what the receiver sent.
func (s *service) post(ctx context.Context, hook *local.Hook, e notify.Entry) (failure string, retryAfter time.Duration) {
	request, err := signedRequest(ctx, hook, e)
	if err != nil {
		return "the hook's URL or secret cannot be used", 0
	}
	response, err := s.client.Do(request)
	if err != nil {
		return describe(err), 0
	}
	// The status is the whole answer.
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes)
	_ = response.Body.Close()
	switch response.StatusCode / 100 {
	case 2:
		return "", 0
	case 3:
		return fmt.Sprintf("the receiver answered %d, and redirects are not followed", response.StatusCode), 0
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // 0 if there is none
	return fmt.Sprintf("the receiver answered %d", response.StatusCode), time.Duration(seconds) * time.Second
}

func signedRequest(ctx context.Context, hook *local.Hook, e notify.Entry) (*http.Request, error) {
	signer, err := standardwebhooks.NewWebhook(hook.Secret)
	if err != nil {
		return nil, err
	}
	// Two hooks may share a receiver, so the id names the hook as well.
	id, now, body := hook.ID+"_"+e.ID, time.Now(), row.AppendUpdateJSON(nil, &e.Update)
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Daybook")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, nil
}

func describe(err error) string {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "the receiver did not answer in time"
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the receiver's name was not found"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the receiver's certificate is not trusted"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return "the receiver gave no valid HTTP response"
}
