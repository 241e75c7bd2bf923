# Sourced by the other tools. Finds QGIS and gives it a private profile that has this checkout's plugin.
# QGIS_PREFIX picks a QGIS (/usr, or a conda environment); the default is .build/qgis, else the one on PATH.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if [ -z "${QGIS_PREFIX:-}" ]; then
    if [ -x "$root/.build/qgis/bin/qgis_process" ]; then
        QGIS_PREFIX=$root/.build/qgis
    elif found=$(command -v qgis_process); then
        QGIS_PREFIX=$(dirname "$(dirname "$(readlink -f "$found")")")
    else
        echo "QGIS was not found. Run 'make qgis', or set QGIS_PREFIX." >&2
        exit 1
    fi
fi
QGIS_PREFIX=$(cd "$QGIS_PREFIX" && pwd -P)

# Debian's qgis_process is a wrapper that passes options which the program does not know.
suffix=
[ -x "$QGIS_PREFIX/bin/qgis_process.bin" ] && suffix=.bin
export QGIS_PREFIX QGIS_PROCESS=$QGIS_PREFIX/bin/qgis_process$suffix QGIS_DESKTOP=$QGIS_PREFIX/bin/qgis$suffix
export QGIS_PREFIX_PATH=$QGIS_PREFIX QT_QPA_PLATFORM=${QT_QPA_PLATFORM:-offscreen}
export PYTHONPATH=$QGIS_PREFIX/share/qgis/python:$QGIS_PREFIX/share/qgis/python/plugins${PYTHONPATH:+:$PYTHONPATH}
export PATH=$QGIS_PREFIX/bin:$PATH
if [ -d "$QGIS_PREFIX/conda-meta" ]; then
    export PROJ_DATA=$QGIS_PREFIX/share/proj GDAL_DATA=$QGIS_PREFIX/share/gdal QT_PLUGIN_PATH=$QGIS_PREFIX/plugins
fi

export QGIS_CUSTOM_CONFIG_PATH=${ROAD_SELECTOR_PROFILE:-$root/.build/profile}
profile=$QGIS_CUSTOM_CONFIG_PATH/profiles/default
if [ ! "$profile/python/plugins/road_selector" -ef "$root" ]; then
    mkdir -p "$profile/python/plugins" "$profile/QGIS"
    printf '[PythonPlugins]\nroad_selector=true\n' | tee "$profile/QGIS/QGIS3.ini" >"$profile/QGIS/QGIS4.ini"
    ln -sfn "$root" "$profile/python/plugins/road_selector"
fi
