//go:build !linux

package shim

func (*Shim) startChild() {}
