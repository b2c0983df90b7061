//! Probes in Go code, and the helper that they call.

use super::switch;
use crate::lang::instrument::{Instrumenter, insertion, path_literal};
use crate::lang::{Channel, Edit, Fit, Host, Mutant, Rewrite, Source, Variant, Visit, parts};

pub(super) struct GoInstrumenter;

impl Instrumenter for GoInstrumenter {
    fn helper_function(&self, _source: &Source, _offset: usize, file: usize, name: &str) -> String {
        format!("_stdd{file}_{name}")
    }

    /// It needs no initialising, since any package's variables may be set by code with probes.
    fn helper(&self, source: &Source, channel: Channel<'_>, count: usize) -> Vec<Edit> {
        let (own, bits, shift) =
            (format!("_stdd{}_", channel.file), channel.file_bits(), Visit::PROCESS_SHIFT);
        let [log, choice] = [channel.log, channel.choice].map(path_literal);
        let text = format!(
            "
var {own}seen [{count} + 1]uint32

func {own}visit(place int) {{
	if _stdd_atomic.LoadUint32(&{own}seen[place]) == 0 {{
		{own}record(place)
	}}
}}

func {own}choose(place int) uint32 {{
	{own}visit(place)
	return _stdd_atomic.LoadUint32(&{own}seen[place]) - 1
}}

func {own}record(place int) {{
	record, bytes := uint64(_stdd_os.Getpid())<<{shift}|{bits}|uint64(place), [8]byte{{}}
	for at := range bytes {{
		bytes[at] = byte(record >> uint(8*at))
	}}
	if log, err := _stdd_os.OpenFile({log}, _stdd_os.O_WRONLY|_stdd_os.O_APPEND, 0); err == nil {{
		defer log.Close()
		log.Write(bytes[:])
		if choice, err := _stdd_os.Stat({choice}); err == nil {{
			_stdd_atomic.StoreUint32(&{own}seen[place], uint32(choice.Size())+1)
		}}
	}}
}}
"
        );
        let clause = parts(source.root()).first().map_or(0, |it| it.end_byte());
        let imports = r#"; import _stdd_os "os"; import _stdd_atomic "sync/atomic""#;
        vec![insertion(clause, imports), insertion(source.bytes.len(), text)]
    }

    fn fit(&self, mutant: &Mutant<'_>, _denies_unused: bool) -> Fit {
        switch::fit(mutant).unwrap_or(Fit::Apart)
    }

    fn switch(&self, source: &Source, host: &Host, choice: &str, variants: &[Variant<'_>]) -> Rewrite {
        switch::switch(source, host, choice, variants).unwrap_or_default()
    }
}
