// Package buckettest runs a real S3 server for tests: SeaweedFS, on loopback.
package buckettest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/daybook/daybook/internal/testenv"
)

const (
	name, region         = "daybook", "us-east-1"
	accessKey, secretKey = "test-access", "test-secret"
	identities           = `{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`
)

// A Server has one bucket, and runs until the test ends.
type Server struct {
	// Process may be paused, to stand for an outage.
	Process  *os.Process
	endpoint string
}

// URL names a prefix of the bucket, for bucket.Open.
func (s *Server) URL(prefix string) string {
	return fmt.Sprintf("s3://%s/%s?%s", name, prefix, url.Values{"endpoint": {s.endpoint}, "region": {region}}.Encode())
}

// Env is what a process needs to reach the server, and to look nowhere else for credentials.
func Env() map[string]string {
	return map[string]string{
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_SESSION_TOKEN": "", "AWS_REGION": region, "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

// Start runs weed from PATH, and sets Env for the test, which therefore cannot be
// parallel. SeaweedFS holds up large writes for its first 15 seconds or so.
func Start(t testing.TB) *Server {
	t.Helper()
	weed, dir := testenv.Program(t, "weed"), t.TempDir()
	for variable, value := range Env() {
		t.Setenv(variable, value)
	}
	config, logFile := filepath.Join(dir, "s3.json"), filepath.Join(dir, "log")
	if err := os.WriteFile(config, fmt.Appendf(nil, identities, accessKey, secretKey), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=1MiB",
		"-s3", "-s3.config=" + config, "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0",
	}
	flags := []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"}
	ports := freePorts(t, len(flags))
	for i, flag := range flags {
		args = append(args, fmt.Sprintf("-%s=%d", flag, ports[i]))
	}
	log, err := os.Create(logFile)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }() // the server has its own copy
	cmd := exec.CommandContext(t.Context(), weed, append(args, "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it

	s := &Server{Process: cmd.Process, endpoint: fmt.Sprintf("http://127.0.0.1:%d", ports[0])}
	if err := s.createBucket(t.Context()); err != nil {
		text, _ := os.ReadFile(logFile) // it only explains the failure
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, text)
	}
	return s
}

func freePorts(t testing.TB, n int) (ports []int) {
	t.Helper()
	for range n {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }() // held until all are chosen, so that they differ
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// createBucket tries until the server is up.
func (s *Server) createBucket(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client := s3.New(s3.Options{
		Region: region, BaseEndpoint: &s.endpoint, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	for {
		_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(name)})
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
