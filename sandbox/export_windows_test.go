package sandbox

// WithoutSelfCheck keeps a sandbox that confines nothing, as under Wine.
func WithoutSelfCheck() Option { return func(o *options) { o.unchecked = true } }
