// Mcpserver is an MCP server, on standard input and output, whose shell and file
// tools are held to the policy of the directory that it starts in. Its questions
// reach the client's user by elicitation.
package main

import (
	"context"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/policy"
)

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	p, err := policy.Load(policy.Options{})
	if err != nil {
		return err
	}
	server, gate, err := newServer(p)
	if err != nil {
		return err
	}
	defer gate.Close()
	for _, warning := range append(p.Warnings(), gate.Warnings()...) {
		log.Print(warning)
	}
	return server.Run(context.Background(), &mcp.StdioTransport{})
}
