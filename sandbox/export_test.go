package sandbox

// WithMaxLandlock makes the sandbox use no more than an older kernel offers.
func WithMaxLandlock(version int) Option { return func(o *options) { o.maxLandlock = &version } }
