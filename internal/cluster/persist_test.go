package cluster

import (
	"testing"
	"time"

	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/must"
)

func TestAnOrdinaryAccountHearsElectionsAndTellsANodeThatIsCutOff(t *testing.T) {
	t.Parallel()
	nodes := must.Get(natstest.Start(t.TempDir(), natstest.Options{Nodes: 3, Proxied: true}))
	t.Cleanup(nodes.Close)
	c := must.Get(Connect(t.Context(), Options{NATS: Account{URLs: nodes.URLs(natstest.User)}, Unsynced: true}))
	t.Cleanup(c.Close)
	election := c.election.Load()
	must.Pass(t, c.CreateLog(t.Context(), "log"))
	select {
	case <-election.ended.Done():
	case <-time.After(10 * time.Second):
		t.Error("a new stream's election was not heard")
	}

	for start := time.Now(); !c.reachesMost(); {
		if time.Since(start) > 10*time.Second {
			t.Fatal("a sound node seems cut off")
		}
	}
	for _, node := range nodes.Nodes {
		if node.Name == c.conn.ConnectedServerName() {
			node.Cut(true)
		}
	}
	if c.reachesMost() {
		t.Error("a node that is cut off seems sound")
	}
}
