@echo off
rem Runs every check. With arguments, runs only pytest with them. It installs no servers.
setlocal
call "%~dp0environment.cmd" dev || exit /b 2
cd /d "%root%"
set "PATH=%venv%\Scripts;%PATH%"
rem The tests read and write their files as UTF-8, which is not yet the default on Windows.
set PYTHONUTF8=1
if "%~1"=="" goto everything
if "%~1"=="--quick" goto quick
pytest %*
exit /b %errorlevel%

:quick
ruff check . || exit /b 1
ruff format --check . || exit /b 1
python -m pytest -p tests.support.quick --quiet --numprocesses auto -o faulthandler_timeout=60
exit /b %errorlevel%

:everything
ruff check . || exit /b 1
ruff format --check . || exit /b 1
mypy || exit /b 1
lint-imports || exit /b 1
pytest --numprocesses auto
exit /b %errorlevel%
