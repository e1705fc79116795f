package orders_test

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/testenv"
)

func TestWriteMatchesTheReferenceGenerator(t *testing.T) {
	reference := testenv.Shared(t, "orders/main.go")
	want, err := exec.Command(testenv.Program(t, "go"), "run", reference, "-n", "50000", "-seed", "7").Output()
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	if err := orders.Write(&got, 50000, 7); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got.Bytes(), want) {
		t.Fatalf("wrote %d bytes that differ from the reference's %d", got.Len(), len(want))
	}
}
