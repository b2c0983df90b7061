//! Which untracked files are somebody's work, and which are secrets, litter or the output of tools.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Repo, Run, fields, path};
use crate::store;

/// What tools, editors and the system leave behind, even where `.gitignore` forgets it.
pub(crate) const LITTER: &str = "__pycache__ node_modules *.egg-info .pytest_cache .DS_Store ._* .AppleDouble __MACOSX \
    .Spotlight-V100 .Trashes .fseventsd [Tt]humbs.db ehthumbs.db [Dd]esktop.ini *:Zone.Identifier .directory \
    .fuse_hidden* .nfs[0-9a-f][0-9a-f]* .*.sw[nop] *~ .#* [#]*# nohup.out";
const TOOL_FOLDER_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
/// A key or a token is looked for in this many bytes at the start of a file.
const SEARCHED_BYTES: u64 = 4096;

/// The untracked files that git does not ignore, without litter and nested repositories.
pub(super) struct Untracked {
    pub(super) work: Vec<PathBuf>,
    pub(super) secrets: Vec<PathBuf>,
}

impl Untracked {
    pub(super) fn list(mut git: Command, root: &Path) -> Result<Self> {
        git.args(["ls-files", "-z", "--others", "--exclude-standard"]);
        let litter = LITTER.split_whitespace().chain([store::DRAFT]);
        let listed = git.args(litter.map(|name| format!("--exclude={name}"))).stdout_bytes()?;
        let files: Vec<PathBuf> = fields(&listed).filter(|name| !name.ends_with(b"/")).map(path).collect();
        let tool_folders: Vec<&Path> = files
            .iter()
            .filter(|path| TOOL_FOLDER_MARKERS.iter().any(|marker| path.ends_with(marker)))
            .filter_map(|path| path.parent().filter(|folder| *folder != Path::new("")))
            .collect();
        // A link to a virtual environment is listed as a file.
        let links_to_tools = |path: &Path| root.join(path).join(TOOL_FOLDER_MARKERS[0]).exists();
        // Claude Code's sandbox mounts `/dev/null` at the names that it protects, and git cannot add a device.
        let is_device = |path: &Path| {
            root.join(path).symlink_metadata().is_ok_and(|it| !it.is_file() && !it.is_symlink())
        };
        let own = files.iter().filter(|path| !is_device(path)).filter(|path| {
            !tool_folders.iter().any(|folder| path.starts_with(folder)) && !links_to_tools(path)
        });
        let (secrets, work) = own.cloned().partition(|path| looks_secret(&root.join(path)));
        Ok(Self { work, secrets })
    }
}

/// Whether a file is named like one that holds secrets, or like a spare copy of one.
pub(crate) fn has_secret_name(file: &Path) -> bool {
    static NAME: LazyLock<Regex> = crate::pattern!(
        r"(?x)/( \.env([._\x20-][^/]*)? | env\.(local|prod(uction)?) | \.(envrc | flaskenv | dev\.vars) | [._]netrc
          | \.(pypirc | pgpass | htpasswd | git-credentials | my\.cnf | s3cfg | vault[_-](token|pass(word)?)(\.txt)?)
          | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | kubeconfig | \.kube/config | \.docker/config\.json
          | \.?(credentials|secrets?) | (auth|token|local\.settings)\.json | (token|api[_-]?keys?|passwords?)\.txt
          | ([^/]*[._-])?(credentials|secrets?)(\.[^/]*)?\.(json|ya?ml|toml|ini|txt|csv)
          | (client_secret|service[_-]?account)[^/]*\.json
          | [^/]*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)
          ) (\.(bak|backup|old|orig|save))? $"
    );
    static MEANT_TO_SHARE: LazyLock<Regex> = crate::pattern!(
        r"(?-u)\b(example|sample|template|tmpl|dist|defaults?|schema)\b|\.([cm]?[jt]s|py|md)$"
    );
    let path = format!("/{}", file.to_string_lossy().to_lowercase());
    NAME.is_match(&path) && !MEANT_TO_SHARE.is_match(path.rsplit('/').next().unwrap_or_default())
}

/// Whether a file has a secret's name, or holds a private key or a registry's token under any name.
pub(crate) fn looks_secret(file: &Path) -> bool {
    static CONTENT: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        let key =
            r#"\A(\xef\xbb\xbf)?\s*(-----BEGIN [A-Z ]*PRIVATE KEY|\{[^{]*"private_key":\s*"-----BEGIN)"#;
        let token = r#"^(//\S+:)?_(authToken|auth|password)\s*=\s*[^\s$]|^\s*npmAuthToken: *"?[^\s$"]|^AGE-SECRET-KEY-1"#;
        let mut builder = regex::bytes::RegexBuilder::new(&format!("{key}|{token}"));
        builder.unicode(false).multi_line(true).build().expect("a fixed pattern is valid")
    });
    let mut start = Vec::new();
    if file.symlink_metadata().is_ok_and(|found| found.is_file())
        && let Ok(opened) = std::fs::File::open(file)
    {
        // A file that cannot be read is judged by its name.
        let _ = opened.take(SEARCHED_BYTES).read_to_end(&mut start);
    }
    let is_dotenv = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
    let is_script = start.starts_with(b"#!") && !is_dotenv;
    has_secret_name(file) && !is_script || CONTENT.is_match(&start)
}

impl Repo {
    /// Untracked files that git does not ignore, and that are left out of the work since they look secret.
    pub(crate) fn untracked_secrets(&self) -> Result<Vec<PathBuf>> {
        Ok(Untracked::list(self.git(), &self.root)?.secrets)
    }

    /// Those of the checkout's folders that hold no file, and so are in no tree.
    pub(crate) fn empty_folders(&self) -> Result<Vec<PathBuf>> {
        let mut found =
            self.git().args(["ls-files", "-z", "--others", "--exclude-standard", "--directory"]).paths()?;
        let holds_no_file = |path: &PathBuf| {
            walkdir::WalkDir::new(self.root.join(path))
                .into_iter()
                .flatten()
                .all(|it| it.file_type().is_dir())
        };
        found.retain(holds_no_file);
        Ok(found)
    }

    /// What the checkout has and git ignores, and tools' folders that it forgot to ignore.
    /// A wholly ignored folder is listed once.
    pub(crate) fn ignored(&self) -> Result<Vec<PathBuf>> {
        let mut git = self.git();
        git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        git.args(["--exclude=node_modules", "--exclude=.venv", "--exclude=venv"]);
        git.paths()
    }
}

#[cfg(test)]
mod tests {
    use super::has_secret_name;

    #[test]
    fn a_secret_is_known_by_its_name_and_so_is_a_spare_copy() {
        let secret = ".env copy,.env (1),app/.ENV.local,env.local,.flaskenv,id_rsa.bak,secrets.prod.yaml,prod.secrets.json,\
            gcp-credentials.json,credentials.csv,.kube/config,.docker/config.json,prod.tfvars,terraform.tfstate.backup,\
            .vault_pass.txt,.my.cnf,auth.json,api_key.txt,local.settings.json,clé.pem";
        let work = ".env.example,env.py,.env.ts,credentials.py,secrets.schema.json,docker/config.json,tokens.json,\
            id_rsa.pub,environment.yml,secretary.json,secrets/mod.rs,.envoy";
        assert_eq!(Vec::from_iter(secret.split(',').filter(|it| !has_secret_name(it.as_ref()))), [""; 0]);
        assert_eq!(Vec::from_iter(work.split(',').filter(|it| has_secret_name(it.as_ref()))), [""; 0]);
    }
}
