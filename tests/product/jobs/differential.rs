//! For the job and its caller, `job NAME -- CMD` has the same effects as `CMD`.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::*;

const PIPE_CAPACITY: u64 = 64 * 1024;

/// Each makes its output in one process, so that a failed write decides its status.
const COMMANDS: [&str; 8] = [
    "true",
    r"printf 'no newline\377'; printf 'why\0' >&2; exit 24",
    "for n in $(seq 50); do echo out $n; echo err $n >&2; done",
    // More than the reader's pipe holds, but little enough to fit into ours as well.
    "exec head -c 100000 input",
    "exec cat input",
    "echo last words; kill -TERM $$",
    "read line; echo \"$line $PWD $(umask)\"",
    "trap '' PIPE; head -c 100000 input 2>/dev/null; exit 0",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stream {
    File,
    FileWithStderr,
    FullDisk,
    FullDiskWithStderr,
    PipeThatCloses,
    SlowReader,
}

struct Effects {
    status: ExitStatus,
    stdout: Vec<u8>,
    stderr: String,
}

fn effects(host: &Host, mut command: Command, stream: Stream) -> Effects {
    command.stdin(File::open(host.path("input")).unwrap());
    command.stderr(File::create(host.path("stderr")).unwrap());
    let (status, stdout) = match stream {
        Stream::PipeThatCloses | Stream::SlowReader => into_pipe(command, stream),
        Stream::File | Stream::FileWithStderr => into_file(host, command, stream, "out"),
        _ => into_file(host, command, stream, "small/out"),
    };
    Effects { status, stdout, stderr: host.read("stderr") }
}

fn into_file(host: &Host, mut command: Command, to: Stream, path: &str) -> (ExitStatus, Vec<u8>) {
    let file = File::create(host.path(path)).unwrap();
    if matches!(to, Stream::FileWithStderr | Stream::FullDiskWithStderr) {
        command.stderr(file.try_clone().unwrap());
    }
    (command.stdout(file).status().unwrap(), host.bytes(path).unwrap())
}

/// The reader does nothing until the pipe is full, or the command has ended.
fn into_pipe(mut command: Command, stream: Stream) -> (ExitStatus, Vec<u8>) {
    let (mut reader, writer) = io::pipe().unwrap();
    let mut child = Background(command.stdout(writer).spawn().unwrap());
    drop(command);
    wait_until("the pipe fills", || {
        rustix::io::ioctl_fionread(&reader).unwrap() > PIPE_CAPACITY / 2 || !child.is_running()
    });
    let mut bytes = Vec::new();
    if stream == Stream::SlowReader {
        reader.read_to_end(&mut bytes).unwrap();
    }
    drop(reader);
    (child.0.wait().unwrap(), bytes)
}

#[test]
fn a_wrapped_command_has_the_effects_of_the_bare_one() {
    use Stream::*;
    with_own_mounts(|host| {
        host.sh("mkdir -p small .local; mount -t tmpfs -o size=32k none small");
        host.sh("mount -t tmpfs none .local; seq 200000 >input");
        let streams =
            [File, FileWithStderr, FullDisk, FullDiskWithStderr, PipeThatCloses, SlowReader];
        for (line, stream) in COMMANDS.iter().flat_map(|line| streams.map(|it| (line, it))) {
            let mut bare = host.program("sh");
            bare.args(["-c", line]);
            let mut bare = effects(&host, bare, stream);
            let wrapped = effects(&host, job(&host, &[], line), stream);
            // The intended difference: this job hides its failed writes, and a relay does not.
            match stream {
                PipeThatCloses if line.ends_with("exit 0") && !wrapped.status.success() => {
                    bare.status = ExitStatus::from_raw(13);
                }
                FullDiskWithStderr if line.ends_with("exit 0") => {
                    bare.status = ExitStatus::from_raw(1 << 8);
                }
                _ => {}
            }
            let case = format!("{line} into {stream:?}");
            assert_eq!((wrapped.status, &wrapped.stderr), (bare.status, &bare.stderr), "{case}");
            assert!(wrapped.stdout == bare.stdout, "{case}");
            let verdict = if wrapped.status.success() { "OK" } else { "DOWN" };
            assert_eq!(host.check("backup")["verdict"], verdict, "{case}");
        }
    });
}
