//! `dsh completions`.

use clap_complete::Shell;
use clap_mangen::Man;
use kernel::Fault;
use launch::Launch;

const EXAMPLES: &str = "\
Examples:
  eval \"$(dsh completions bash)\"     # in ~/.bashrc
  eval \"$(dsh completions zsh)\"      # in ~/.zshrc, after compinit
  dsh completions fish > ~/.config/fish/completions/dsh.fish
  dsh completions man | man -l -";

/// Print completions for a shell, or the man page.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Args {
    /// For bash
    Bash,
    /// For zsh
    Zsh,
    /// For fish
    Fish,
    /// The man page
    Man,
}

pub(crate) fn run(mut tree: clap::Command, launch: &Launch) -> Result<u8, Fault> {
    let mut text = Vec::new();
    let mut script = |shell: Shell| clap_complete::generate(shell, &mut tree, "dsh", &mut text);
    match console::parse_args(launch) {
        Err(cause) => return Ok(console::fail("USAGE", cause)),
        Ok(None) => return Ok(0),
        Ok(Some(Args::Bash)) => script(Shell::Bash),
        Ok(Some(Args::Zsh)) => script(Shell::Zsh),
        Ok(Some(Args::Fish)) => script(Shell::Fish),
        Ok(Some(Args::Man)) => {
            let root = Man::new(tree.clone()).source(concat!("dsh ", env!("CARGO_PKG_VERSION")));
            root.render_title(&mut text)?;
            root.render_name_section(&mut text)?;
            root.render_synopsis_section(&mut text)?;
            root.render_options_section(&mut text)?;
            describe_below(&tree, "dsh", &mut text)?;
        }
    }
    Ok(console::answer(&String::from_utf8_lossy(&text)))
}

/// `clap_mangen` makes a page for each command. One page has them all, each as a section.
fn describe_below(parent: &clap::Command, path: &str, page: &mut Vec<u8>) -> std::io::Result<()> {
    for command in parent.get_subcommands() {
        let (path, mut parts) = (format!("{path} {}", command.get_name()), Vec::new());
        // The flags for every profile have their place at the top.
        let own = command.clone().mut_args(|flag| {
            let is_shared = flag.is_hide_long_help_set();
            flag.hide(is_shared)
        });
        let man = Man::new(own.bin_name(&path).disable_help_flag(true));
        man.render_synopsis_section(&mut parts)?;
        man.render_description_section(&mut parts)?;
        man.render_options_section(&mut parts)?;
        man.render_extra_section(&mut parts)?;
        let parts = String::from_utf8_lossy(&parts);
        let lines = parts.lines().map(|line| if line.starts_with(".SH ") { ".PP" } else { line });
        page.extend(format!(".SH \"{path}\"\n{}\n", Vec::from_iter(lines).join("\n")).bytes());
        describe_below(command, &path, page)?;
    }
    Ok(())
}
