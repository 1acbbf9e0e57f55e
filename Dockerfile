# Any Debian-like base with Python 3.15 or later and its venv module will do.
ARG BASE=python:3.15-slim
FROM ${BASE}

# The gate has its own environment: an agent's `python3` is the base's, without our packages.
# pip stays out of it, as do type stubs and RapidFuzz's optional second build for newer processors.
COPY requirements/action.txt /opt/gate/requirements.txt
RUN python3 -m venv /tmp/installer && python3 -m venv --without-pip /opt/gate \
    && /tmp/installer/bin/pip --python /opt/gate/bin/python install --quiet --no-cache-dir \
        --no-compile --disable-pip-version-check --require-hashes --no-deps --only-binary :all: \
        --requirement /opt/gate/requirements.txt \
    && ln -s /opt/gate/lib/python3*/site-packages /opt/gate/packages \
    && find /opt/gate/packages/ \( -name '*.pyi' -o -name '*_cpp_x86_64_v3.*' \) -delete \
    && rm -r /tmp/installer

# Every job starts cold, so bytecode is compiled here, the standard library's too: the official
# images ship without it. What is left out is large and not imported.
RUN /opt/gate/bin/python -m compileall -q -j 0 \
    -x '/(idlelib|test|tkinter|turtledemo|pydoc_data|pip|pydantic/v1|stdnum/[a-z]{2})/' \
    /opt/gate/packages/ "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

COPY gate_action /opt/gate/packages/gate_action
COPY entrypoint.py /opt/gate/
RUN /opt/gate/bin/python -m compileall -q /opt/gate/packages/gate_action \
    && /opt/gate/bin/python -c 'from gate_action.reports.html import engine; engine.compile_templates()' \
    && printf '#!/opt/gate/bin/python -I\nfrom gate_action.cli import main\nmain()\n' >/opt/gate/bin/gate \
    && chmod -R a+rX /opt/gate/packages/gate_action /opt/gate/entrypoint.py \
    && chmod a+rx /opt/gate/bin/gate

ENV PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/gate/bin" LANG=C.UTF-8
LABEL org.opencontainers.image.source="https://github.com/gate-action/gate-action" \
    org.opencontainers.image.licenses="Apache-2.0"

# No shell: it would drop hyphenated inputs and swallow a cancellation's signals. -I keeps the job's
# PYTHON* variables out of the gate, and -B keeps root's bytecode out of the workspace.
ENTRYPOINT ["/opt/gate/bin/python", "-I", "-B", "/opt/gate/entrypoint.py"]
