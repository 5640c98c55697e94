package starlimit

import (
	"fmt"
	"slices"

	"go.starlark.net/syntax"
)

// The functions that rewritten code calls. No file can spell their names.
const (
	payPass  = "$pass"     // (bytes) pays for one pass through a body, and is None
	payValue = "$value"    // (x) pays for x, and is x
	receiver = "$receiver" // (x) is x with methods that pay
	operand  = "$operand"  // (operator, y) is the right side of an operation that pays
)

// rewrite pays for a file's syntax, and makes each part pay for what it allocates.
func (b *Budget) rewrite(file *syntax.File) (err error) {
	type level struct {
		node      syntax.Node
		bytes     int // what its syntax can allocate when run once
		functions int // how many it lies in
	}
	path := []level{{}} // then the file, then a statement
	syntax.Walk(file, func(node syntax.Node) bool {
		last := path[len(path)-1]
		if node == nil { // its children are done, so the walk never meets what is added
			path = path[:len(path)-1]
			path[len(path)-1].bytes += last.bytes
			meter(last.node, last.bytes)
			return true
		}
		if err != nil {
			return false
		}
		next, captures := level{node, syntaxSize(node), last.functions}, 0
		switch node.(type) {
		case *syntax.DefStmt, *syntax.LambdaExpr:
			next.functions++
		case *syntax.Ident:
			captures = max(0, last.functions-1) // the compiler passes a variable through each inner function
		}
		path = append(path, next)
		limit := b.Spend(1, next.bytes+captures*entrySize)
		if loops, ok := node.(*syntax.Comprehension); len(path) > MaxDepth || ok && len(loops.Clauses) > MaxDepth {
			limit = fmt.Errorf("the statement nests more than %d deep", MaxDepth)
		}
		if limit != nil {
			err = syntax.Error{Pos: syntax.Start(path[2].node), Msg: limit.Error()}
		}
		return true
	})
	return err
}

func syntaxSize(node syntax.Node) int {
	switch node := node.(type) {
	case *syntax.DictExpr, *syntax.Comprehension:
		return dictSize
	case *syntax.DictEntry:
		return entrySize
	case *syntax.UnaryExpr:
		if node.Op == syntax.STARSTAR {
			return dictSize
		}
	}
	return slotSize
}

// meter rewrites one node, whose syntax can allocate so many bytes.
func meter(node syntax.Node, bytes int) {
	pass := func(at syntax.Position) syntax.Expr { return call(at, payPass, number(at, bytes)) }
	switch n := node.(type) {
	case *syntax.DefStmt:
		n.Body = slices.Insert(n.Body, 0, syntax.Stmt(&syntax.ExprStmt{X: pass(n.Def)}))
	case *syntax.ForStmt:
		n.Body = slices.Insert(n.Body, 0, syntax.Stmt(&syntax.ExprStmt{X: pass(n.For)}))
	case *syntax.WhileStmt:
		n.Body = slices.Insert(n.Body, 0, syntax.Stmt(&syntax.ExprStmt{X: pass(n.While)}))
	case *syntax.LambdaExpr:
		n.Body = &syntax.BinaryExpr{X: pass(n.Lambda), OpPos: n.Lambda, Op: syntax.OR, Y: n.Body}
	case *syntax.Comprehension:
		bytes -= dictSize // its own result is made only once
		var clauses []syntax.Node
		for _, clause := range n.Clauses {
			clauses = append(clauses, clause)
			if loop, ok := clause.(*syntax.ForClause); ok {
				clauses = append(clauses, &syntax.IfClause{If: loop.For, Cond: &syntax.UnaryExpr{OpPos: loop.For, Op: syntax.NOT, X: pass(loop.For)}})
			}
		}
		n.Clauses = clauses

	case *syntax.AssignStmt:
		if n.Op != syntax.EQ {
			n.Op, n.RHS = syntax.CIRCUMFLEX_EQ, call(n.OpPos, operand, number(n.OpPos, int(n.Op)), n.RHS)
		}
	case *syntax.BinaryExpr:
		switch n.Op {
		case syntax.EQ, syntax.AND, syntax.OR: // EQ names an argument
		case syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE:
			n.X = call(n.OpPos, payValue, n.X)
		default:
			n.Op, n.Y = syntax.CIRCUMFLEX, call(n.OpPos, operand, number(n.OpPos, int(n.Op)), n.Y)
		}
	case *syntax.UnaryExpr:
		if n.Op == syntax.MINUS || n.Op == syntax.TILDE {
			n.X = call(n.OpPos, payValue, n.X)
		}
	case *syntax.CallExpr:
		for _, arg := range n.Args {
			if spread, ok := arg.(*syntax.UnaryExpr); ok && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
				spread.X = call(spread.OpPos, payValue, spread.X)
			}
		}
	case *syntax.SliceExpr:
		n.X = call(n.Lbrack, payValue, n.X)
	case *syntax.IndexExpr:
		n.Y = call(n.Lbrack, payValue, n.Y) // a key is hashed, and an error quotes it
	case *syntax.DictEntry:
		n.Key = call(n.Colon, payValue, n.Key)
	case *syntax.DotExpr:
		n.X = call(n.Dot, receiver, n.X)
	}
}

func call(at syntax.Position, name string, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: name}, Lparen: at, Args: args, Rparen: at}
}

func number(at syntax.Position, n int) syntax.Expr {
	return &syntax.Literal{Token: syntax.INT, TokenPos: at, Value: int64(n)}
}
