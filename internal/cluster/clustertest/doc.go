// Package clustertest has only tests. They run clusters of the real program, and see what its users see.
package clustertest
