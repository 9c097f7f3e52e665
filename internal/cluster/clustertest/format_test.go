package clustertest

import (
	"archive/zip"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var writeFormat = flag.String("write-format", "", "write sample data folders to this zip file, for a new format version")

// writeSample leaves some messages in their lanes and others in Raft's entries, and the catalog with a summary.
func writeSample(t *testing.T, path string) {
	c, n1, _, _ := start(t, options{})
	client := n1.connect()
	client.declare("old and new", nil)
	client.publish("", "old and new", span(0, 10), small)
	client.declareShortLived()
	n1.declareExchanges(1100)
	time.Sleep(4 * time.Second) // for a checkpoint
	n1.fill()
	client.publish("", "old and new", span(10, 20), small)
	time.Sleep(glance) // for the last follower
	for _, n := range c.nodes {
		n.pause()
	}
	folders := t.TempDir()
	for _, n := range c.nodes {
		n.kill()
		check(t, os.Rename(n.data, filepath.Join(folders, n.name)))
	}
	file, err := os.Create(path)
	check(t, err)
	archive := zip.NewWriter(file)
	check(t, errors.Join(archive.AddFS(os.DirFS(folders)), archive.Close(), file.Close()))
}

// The sample is never written again: it stands for the folders that users have.
func TestFoldersOfFormat1OpenWhole(t *testing.T) {
	t.Parallel()
	if *writeFormat != "" {
		writeSample(t, *writeFormat)
	}
	archive, err := zip.OpenReader("testdata/format1.zip")
	check(t, err)
	defer archive.Close()
	c := prepare(t, 3, options{})
	for _, n := range c.nodes {
		folder, err := fs.Sub(archive, n.name)
		check(t, err)
		check(t, os.CopyFS(n.data, folder))
	}
	startAll(c.nodes...)
	for _, n := range c.nodes {
		expect(t, n.name+" has found a fault", n.logged("lost records") || n.logged("damaged") || n.logged("old copy"), false)
	}
	n2 := c.nodes[1]
	client := n2.connect()
	client.awaitShortLivedGone()
	check(t, client.ExchangeDeclarePassive("x1099", "fanout", true, false, false, false, nil))
	client.drain("old and new", span(0, 20))
	n2.expectFilled()
}
